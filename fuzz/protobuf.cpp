#include "protobuf.h"

#include <utility>

namespace pumice::fuzz {
namespace {

using enum Field::Encoding;

constexpr int max_depth = 32;
/// Above any of ONNX's. It keeps most names from passing for messages.
constexpr uint64_t max_number = 26;

std::optional<uint64_t> take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::string varint_of(uint64_t value) {
  std::string text;
  for (; value >= 0x80; value >>= 7U) text += static_cast<char>(value | 0x80U);
  return text + static_cast<char>(value);
}

std::optional<Field> take_field(std::string_view& rest, int depth) {
  const uint64_t tag = take_varint(rest).value_or(0);
  Field field = {tag >> 3U, static_cast<Field::Encoding>(tag & 7U)};
  std::optional<uint64_t> value;
  if (field.encoding == varint || field.encoding == bytes) value = take_varint(rest);
  if (field.encoding == fixed32) value = 4;
  if (!value || field.number == 0 || field.number > max_number) return std::nullopt;
  if (field.encoding == varint) return Field{field.number, varint, *value};
  if (*value > rest.size()) return std::nullopt;

  const std::string_view payload = rest.substr(0, *value);
  rest.remove_prefix(payload.size());
  if (field.encoding == bytes) field.fields = parse_fields(payload, depth + 1).value_or(Fields());
  if (field.fields.empty()) field.bytes = payload;
  return field;
}

}  // namespace

std::optional<Fields> parse_fields(std::string_view bytes, int depth) {
  if (depth > max_depth) return std::nullopt;
  Fields fields;
  while (!bytes.empty()) {
    std::optional<Field> field = take_field(bytes, depth);
    if (!field) return std::nullopt;
    fields.push_back(*std::move(field));
  }
  return fields;
}

std::string serialize(const Fields& fields) {
  std::string text;
  for (const Field& field : fields) {
    const std::string payload = field.bytes + serialize(field.fields);
    text += varint_of(field.number << 3U | static_cast<uint64_t>(field.encoding));
    if (field.encoding == varint) text += varint_of(field.integer);
    if (field.encoding == bytes) text += varint_of(payload.size());
    text += payload;
  }
  return text;
}

}  // namespace pumice::fuzz
