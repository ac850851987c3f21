#include "onnx/wire.h"

#include "base/error.h"

namespace pumice::onnx {
namespace {

void require_well_formed(bool holds, std::string_view fault) {
  require(holds, "not a valid ONNX file: {}", fault);
}

uint64_t take_varint(Bytes& rest) {
  uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    require_well_formed(!rest.empty(), "it is truncated in the middle of a number");
    require_well_formed(shift < 64, "a number is malformed");
    const auto byte = static_cast<uint64_t>(rest.front());
    rest = rest.subspan(1);
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return value;
  }
}

}  // namespace

void Field::require_encoding(bool is_expected) const {
  require_well_formed(is_expected, "a protobuf field has the wrong type");
}

int64_t Field::integer() const {
  require_encoding(encoding_ == Encoding::varint);
  return static_cast<int64_t>(integer_);
}

Bytes Field::bytes() const {
  require_encoding(encoding_ == Encoding::bytes);
  return payload_;
}

std::string Field::text() const {
  return {reinterpret_cast<const char*>(bytes().data()), payload_.size()};
}

void Field::append_integers(std::vector<int64_t>& values) const {
  if (encoding_ == Encoding::varint) return values.push_back(integer());
  for (Bytes rest = bytes(); !rest.empty();)
    values.push_back(static_cast<int64_t>(take_varint(rest)));
}

void Field::append_fixed(size_t width, std::vector<std::byte>& values) const {
  require_encoding(encoding_ != Encoding::varint && payload_.size() % width == 0);
  values.insert(values.end(), payload_.begin(), payload_.end());
}

Bytes Message::take(uint64_t count) {
  require_well_formed(count <= rest_.size(), "it is truncated, or is not protobuf at all");
  const Bytes taken = rest_.first(count);
  rest_ = rest_.subspan(count);
  return taken;
}

std::optional<Field> Message::next() {
  if (rest_.empty()) return std::nullopt;
  const uint64_t tag = take_varint(rest_);
  Field field;
  field.number_ = tag >> 3U;
  field.encoding_ = static_cast<Field::Encoding>(tag & 7U);
  require_well_formed(field.number_ != 0, "it does not parse as protobuf");
  switch (field.encoding_) {
    case Field::Encoding::varint: field.integer_ = take_varint(rest_); break;
    case Field::Encoding::fixed64: field.payload_ = take(8); break;
    case Field::Encoding::bytes: field.payload_ = take(take_varint(rest_)); break;
    case Field::Encoding::fixed32: field.payload_ = take(4); break;
    default: require_well_formed(false, "it does not parse as protobuf");
  }
  return field;
}

}  // namespace pumice::onnx
