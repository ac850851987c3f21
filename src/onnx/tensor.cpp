#include "onnx/tensor.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/integers.h"
#include "base/narrow.h"
#include "ops/limits.h"
#include "ops/model.h"

namespace pumice::onnx {
namespace {

struct TensorFields {
  std::string name;
  Shape shape;
  int64_t dtype = 0;
  std::optional<Bytes> raw;
  std::vector<std::byte> floats;  // float_data or double_data
  std::vector<int64_t> integers;  // any of the integer lists, which hold 16-bit floats too
  bool is_external = false;
  std::map<std::string, std::string> external;
};

std::pair<std::string, std::string> read_entry(Bytes bytes) {
  std::pair<std::string, std::string> entry;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == 1) entry.first = field->text();
    if (field->number() == 2) entry.second = field->text();
  }
  return entry;
}

TensorFields read_fields(Bytes bytes) {
  TensorFields tensor;
  for (Message message(bytes); const auto field = message.next();) {
    switch (field->number()) {
      case 1: field->append_integers(tensor.shape); break;
      case 2: tensor.dtype = field->integer(); break;
      case 4: field->append_fixed(4, tensor.floats); break;
      case 5:
      case 7:
      case 11: field->append_integers(tensor.integers); break;
      case 8: tensor.name = field->text(); break;
      case 9: tensor.raw = field->bytes(); break;
      case 10: field->append_fixed(8, tensor.floats); break;
      case 13: tensor.external.insert(read_entry(field->bytes())); break;
      case 14: tensor.is_external = field->integer() == 1; break;
      default: break;
    }
  }
  return tensor;
}

/// The typed lists as raw data.
SharedBytes from_lists(TensorFields& tensor, DType dtype) {
  const bool has_float_list = dtype == DType::f32 || dtype == DType::f64;
  require(has_float_list ? tensor.integers.empty() : tensor.floats.empty(),
          "it is {}, but its elements are listed as another type", dtype);
  auto bytes = std::make_shared<std::vector<std::byte>>(std::move(tensor.floats));
  for (const int64_t& value : tensor.integers) {
    const Bytes low = std::as_bytes(std::span(&value, 1)).first(size_of(dtype));
    bytes->insert(bytes->end(), low.begin(), low.end());
  }
  return {*bytes, bytes};
}

/// The bits that an element takes in the file. Lists pack only the types that divide a byte.
int stored_bits(DType dtype, const TensorFields& tensor) {
  if (!is_narrow(dtype)) return bits_of(dtype);
  const int bits = narrow_format(dtype).bits;
  return tensor.raw || tensor.is_external || 8 % bits == 0 ? bits : 8;
}

/// Gives each element of a stream of `bits`, low ones first, a byte of its own.
Array spread(Bytes packed, int bits, DType dtype, const Shape& shape) {
  Array array(dtype, shape);
  const std::byte* from = packed.data();
  unsigned pending = 0;
  int count = 0;
  for (std::byte *to = array.mutable_data(), *end = to + array.size(); to != end; ++to) {
    if (count < bits) {
      pending |= static_cast<unsigned>(*from++) << count;
      count += 8;
    }
    *to = static_cast<std::byte>(pending & ((1U << bits) - 1));
    pending >>= bits;
    count -= bits;
  }
  return array;
}

size_t number_in(const std::map<std::string, std::string>& entries, const std::string& key,
                 size_t fallback) {
  if (!entries.contains(key)) return fallback;
  const std::string& text = entries.at(key);
  size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size(),
          "the {} of its external data is '{}', which is not a number of bytes", key, text);
  return value;
}

}  // namespace

SharedBytes TensorReader::external_data(const std::map<std::string, std::string>& entries,
                                        size_t needed) {
  require(entries.contains("location"), "its external data has no location");
  const std::string& location = entries.at("location");
  require(folder_.has_value(), "it has external data in '{}': load the model from its file",
          location);
  // The system would read a shorter name than the one that is checked.
  require(location.find('\0') == std::string::npos,
          "the location of its external data has a null character");
  // By name only: a Hugging Face cache is made of symbolic links that lead out of the folder.
  const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
  require(!relative.empty() && !relative.has_root_path() && *relative.begin() != "..",
          "the location of its external data, '{}', is outside the model's folder", location);
  if (!external_files_.contains(location)) {
    try {
      external_files_.emplace(location, map_file(folder_.value() / relative));
    } catch (const Error&) {
      rethrow_with_context("external data");
    }
  }
  const SharedBytes& file = external_files_.at(location);
  const size_t offset = number_in(entries, "offset", 0);
  const size_t length = number_in(entries, "length", needed);
  require(offset <= file.bytes.size() && length <= file.bytes.size() - offset,
          "the external data file '{}' is too short: it has {} bytes, but {} are needed from {} on",
          location, file.bytes.size(), length, offset);
  return {file.bytes.subspan(offset, length), file.owner};
}

NamedArray TensorReader::read(Bytes message) {
  TensorFields tensor = read_fields(message);
  try {
    const DType dtype = ops::dtype_from_onnx(tensor.dtype);
    ops::require_rank(tensor.shape.size());
    require(std::ranges::all_of(tensor.shape, [](int64_t extent) { return extent >= 0; }),
            "its shape {} has a negative dimension", tensor.shape);
    const int bits = stored_bits(dtype, tensor);
    const size_t needed = checked_add(checked_mul(element_count(tensor.shape), bits), 7) / 8;
    const SharedBytes data = tensor.is_external ? external_data(tensor.external, needed)
                             : tensor.raw       ? SharedBytes{*tensor.raw, owner_}
                                                : from_lists(tensor, dtype);
    require(data.bytes.size() == needed, "it has {} bytes of data, but {}{} takes {}",
            data.bytes.size(), dtype, tensor.shape, needed);
    if (bits < 8) return {tensor.name, spread(data.bytes, bits, dtype, tensor.shape)};
    return {tensor.name, Array::view(dtype, tensor.shape, data.bytes.data(), data.owner)};
  } catch (const Error&) {
    rethrow_with_context("tensor '" + tensor.name + "'");
  }
}

}  // namespace pumice::onnx
