#include "pictures/picture.h"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "text.h"

namespace pumice::cli {
namespace {

constexpr int64_t most_pixels = int64_t{1} << 28;

/// Grey is ITU-R BT.601's luma. Alpha is dropped, not blended.
Picture with_channels(const Picture& rgba, int64_t channels) {
  Picture result(rgba.size, channels);
  for (int64_t i = 0; i < rgba.size.width * rgba.size.height; ++i) {
    const uint8_t* pixel = &rgba.bytes[4 * i];
    if (channels == 1) {
      result.bytes[i] = ((299 * pixel[0]) + (587 * pixel[1]) + (114 * pixel[2]) + 500) / 1000;
    } else {
      std::copy_n(pixel, channels, &result.bytes[channels * i]);
    }
  }
  return result;
}

Picture decode_png(std::string_view file) {
  png_image image = {.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> closer(&image, png_image_free);
  const auto check = [&](int success) {
    if (success == 0) fail("{}", static_cast<const char*>(image.message));
  };
  check(png_image_begin_read_from_memory(&image, file.data(), file.size()));
  Picture picture({image.width, image.height}, 4);
  image.format = PNG_FORMAT_RGBA;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // so that 16 bits are only rounded to 8
  check(png_image_finish_read(&image, nullptr, picture.bytes.data(), 0, nullptr));
  return picture;
}

Picture decode_jpeg(std::string_view file) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status != 0) fail("{}", tjGetErrorStr2(decoder.get()));
  };
  const auto* data = reinterpret_cast<const unsigned char*>(file.data());
  int width = 0;
  int height = 0;
  int unused = 0;
  check(tjDecompressHeader3(decoder.get(), data, file.size(), &width, &height, &unused, &unused));
  Picture picture({width, height}, 4);
  check(tjDecompress2(decoder.get(), data, file.size(), picture.bytes.data(), width, 0, height,
                      TJPF_RGBA, TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
  return picture;
}

/// Resamples each row to `length` pixels and writes it as a column, so that twice is a resize.
Picture resample_and_transpose(const Picture& from, int64_t length) {
  const auto [width, height] = from.size;
  Picture to({from.size.height, length}, from.channels);
  const double scale = static_cast<double>(width) / static_cast<double>(length);
  const double radius = std::max(scale, 1.0);
  for (int64_t x = 0; x < length; ++x) {
    const double centre = ((static_cast<double>(x) + 0.5) * scale) - 0.5;
    const auto first = std::max<int64_t>(std::llround(std::ceil(centre - radius)), 0);
    const auto last = std::min<int64_t>(std::llround(std::floor(centre + radius)), width - 1);
    for (int64_t i = 0; i < height * from.channels; ++i) {
      const uint8_t* row =
          &from.bytes[(i / from.channels * width * from.channels) + (i % from.channels)];
      double sum = 0;
      double weights = 0;
      for (int64_t source = first; source <= last; ++source) {
        const double weight = 1 - (std::abs(static_cast<double>(source) - centre) / radius);
        sum += weight * row[source * from.channels];
        weights += weight;
      }
      to.bytes[(x * height * from.channels) + i] = static_cast<uint8_t>(std::lround(sum / weights));
    }
  }
  return to;
}

}  // namespace

Picture::Picture(PictureSize extent, int64_t channel_count)
    : size(extent), channels(channel_count) {
  if (size.width < 1 || size.height < 1 || size.width > most_pixels / size.height) {
    fail("a picture cannot be {} by {} pixels", size.width, size.height);
  }
  bytes.resize(size.width * size.height * channels);
}

Picture decode_picture(std::string_view file, int64_t channels) {
  if (file.starts_with("\x89PNG")) return with_channels(decode_png(file), channels);
  if (file.starts_with("\xff\xd8")) return with_channels(decode_jpeg(file), channels);
  fail("it is neither PNG nor JPEG");
}

std::string encode_png(const Picture& picture) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(picture.size.width),
                     .height = static_cast<png_uint_32>(picture.size.height)};
  image.format = picture.channels == 1   ? PNG_FORMAT_GRAY
                 : picture.channels == 3 ? PNG_FORMAT_RGB
                                         : PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, 0);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, picture.bytes.data(), 0, nullptr) ==
      0) {
    fail("cannot make a PNG file: {}", static_cast<const char*>(image.message));
  }
  file.resize(size);
  return file;
}

Picture resized(const Picture& picture, PictureSize size) {
  return resample_and_transpose(resample_and_transpose(picture, size.width), size.height);
}

}  // namespace pumice::cli
