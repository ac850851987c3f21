// Protobuf as a tree that can be changed and written again, with no knowledge of its schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::fuzz {

struct Field {
  enum class Encoding : uint8_t { varint = 0, bytes = 2, fixed32 = 5 };

  uint64_t number;
  Encoding encoding;
  uint64_t integer = 0;
  /// Bytes that parse as a message are taken for one, and are in `fields` instead.
  std::string bytes = {};
  std::vector<Field> fields = {};
};

using Fields = std::vector<Field>;

std::optional<Fields> parse_fields(std::string_view bytes, int depth = 0);
std::string serialize(const Fields& fields);

}  // namespace pumice::fuzz
