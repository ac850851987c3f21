// Pictures as a model's inputs and outputs. A tensor is shaped like a picture if it is [H, W], or
// [C, H, W] or [H, W, C] with 1, 3 or 4 channels and perhaps a batch of 1 in front.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "pictures/picture.h"
#include "pumice/array.h"
#include "pumice/port.h"

namespace pumice::cli {

struct PictureOptions {
  /// If unset: the port's, or else the picture's own.
  std::optional<PictureSize> size;
  /// A float is (byte / 255 - mean) / deviation. Each has one number, or one for each channel.
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
};

/// Throws InputError.
Array load_picture(const std::filesystem::path& path, const Port& port,
                   const PictureOptions& options);

/// Unset unless it is shaped like one. Black and white are the ends of the first of these ranges
/// that holds every value: 0 to 1, -1 to 1, 0 to 255 for integers, or else its own.
std::optional<Picture> to_picture(const Array& array);

}  // namespace pumice::cli
