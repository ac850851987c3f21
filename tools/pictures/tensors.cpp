#include "pictures/tensors.h"

#include <algorithm>
#include <cmath>

#include "disk.h"
#include "elements.h"
#include "text.h"

namespace pumice::cli {
namespace {

constexpr int64_t open_size = -1;

/// How a tensor holds a picture.
struct Arrangement {
  int64_t channels;
  /// The width's axis follows it.
  size_t height_axis;
  bool has_planes;

  PictureSize size_in(const Shape& shape) const {
    return {shape[height_axis + 1], shape[height_axis]};
  }

  /// Where a picture's byte goes.
  int64_t position(const Picture& picture, int64_t byte) const {
    const int64_t plane = picture.size.width * picture.size.height;
    return has_planes ? (byte % channels * plane) + (byte / channels) : byte;
  }
};

std::optional<Arrangement> arrangement_of(const Shape& shape) {
  const size_t rank = shape.size();
  if (rank == 2) return Arrangement{1, 0, false};
  if (rank != 3 && (rank != 4 || (shape[0] != 1 && shape[0] != open_size))) return std::nullopt;
  for (const int64_t channels : {3, 1, 4}) {
    if (shape[rank - 3] == channels) return Arrangement{channels, rank - 2, true};
    if (shape[rank - 1] == channels) return Arrangement{channels, rank - 3, false};
  }
  return std::nullopt;
}

Picture read_picture(const std::filesystem::path& path, int64_t channels) {
  const std::string file = read_file(path);
  try {
    return decode_picture(file, channels);
  } catch (const InputError& error) {
    fail("cannot read {} as a picture: {}", path.string(), error.what());
  }
}

void check_scaling(const Port& port, int64_t channels, const PictureOptions& options) {
  const DType dtype = port.dtype.value_or(DType::f32);
  if (!is_float(dtype) && dtype != DType::u8) {
    fail("input '{}' is {}, and a picture gives floats or uint8", port.name, to_string(dtype));
  }
  const PictureOptions plain;
  if (dtype == DType::u8 && (options.mean != plain.mean || options.deviation != plain.deviation)) {
    fail("input '{}' is uint8, so --mean and --std cannot apply", port.name);
  }
  for (const int64_t count : {std::ssize(options.mean), std::ssize(options.deviation)}) {
    if (count != 1 && count != channels) {
      fail("input '{}' has {} channels, but --mean or --std has {} numbers", port.name, channels,
           count);
    }
  }
  if (std::ranges::count(options.deviation, 0) > 0) fail("--std cannot be 0");
}

struct Range {
  double black;
  double white;
};

Range range_of(const Array& array) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (const double value = element(array, i); std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  if (low >= -1 && high <= 1 && array.dtype() != DType::u8) return {low < 0 ? -1.0 : 0.0, 1};
  if (low >= 0 && high <= 255 && !is_float(array.dtype())) return {0, 255};
  return {low, high};
}

}  // namespace

Array load_picture(const std::filesystem::path& path, const Port& port,
                   const PictureOptions& options) {
  Shape shape;
  for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>())) {
    shape.push_back(axis.size.value_or(open_size));
  }
  const std::optional<Arrangement> arrangement = arrangement_of(shape);
  if (!arrangement) {
    fail("input '{}' is not shaped like one picture with 1, 3 or 4 channels", port.name);
  }
  check_scaling(port, arrangement->channels, options);

  const Picture original = read_picture(path, arrangement->channels);
  const PictureSize fixed = arrangement->size_in(shape);
  const Picture picture =
      resized(original, options.size.value_or(PictureSize{
                            fixed.width == open_size ? original.size.width : fixed.width,
                            fixed.height == open_size ? original.size.height : fixed.height}));
  if (shape.size() == 4) shape[0] = 1;
  shape[arrangement->height_axis] = picture.size.height;
  shape[arrangement->height_axis + 1] = picture.size.width;

  Array array(port.dtype.value_or(DType::f32), shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    const double byte = picture.bytes[i];
    const double scaled = ((byte / 255) - options.mean[i % options.mean.size()]) /
                          options.deviation[i % options.deviation.size()];
    set_element(array, arrangement->position(picture, i), is_float(array.dtype()) ? scaled : byte);
  }
  return array;
}

std::optional<Picture> to_picture(const Array& array) {
  const std::optional<Arrangement> arrangement = arrangement_of(array.shape());
  if (!arrangement) return std::nullopt;
  const PictureSize size = arrangement->size_in(array.shape());
  if (size.width < 2 || size.height < 2) return std::nullopt;  // such as a row of scores
  Picture picture(size, arrangement->channels);
  const auto [black, white] = range_of(array);
  for (int64_t i = 0; i < array.size(); ++i) {
    const double share =
        (element(array, arrangement->position(picture, i)) - black) / (white - black);
    // A NaN is black.
    picture.bytes[i] = static_cast<uint8_t>(std::lround(255 * std::fmin(std::fmax(share, 0), 1)));
  }
  return picture;
}

}  // namespace pumice::cli
