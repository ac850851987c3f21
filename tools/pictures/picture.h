// Pictures, and their files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::cli {

struct PictureSize {
  int64_t width = 0;
  int64_t height = 0;
};

struct Picture {
  /// Black. Throws InputError for a size that only a damaged file would have.
  Picture(PictureSize extent, int64_t channel_count);

  PictureSize size;
  /// 1 for grey, 3 for RGB, 4 for RGBA.
  int64_t channels;
  /// Row by row, with each pixel's channels together.
  std::vector<uint8_t> bytes;
};

/// From PNG or JPEG, whichever the contents are. Throws InputError.
Picture decode_picture(std::string_view file, int64_t channels);

std::string encode_png(const Picture& picture);

/// Bilinear, and averaging when it shrinks, as Pillow and torchvision do.
Picture resized(const Picture& picture, PictureSize size);

}  // namespace pumice::cli
