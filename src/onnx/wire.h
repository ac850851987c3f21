// Protocol buffers' wire format, read in place. Every length is checked against the bytes at hand.
// libprotobuf would copy every weight, stop at 2 GB, and clash with the host program's own copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pumice::onnx {

using Bytes = std::span<const std::byte>;

/// One field of a message. Asking for another type than it has is a ModelError.
class Field {
 public:
  uint64_t number() const { return number_; }

  int64_t integer() const;
  Bytes bytes() const;
  std::string text() const;

  /// For a repeated field, packed or not: appends its integers, or its raw values of `width` bytes.
  void append_integers(std::vector<int64_t>& values) const;
  void append_fixed(size_t width, std::vector<std::byte>& values) const;

 private:
  friend class Message;
  enum class Encoding : uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

  void require_encoding(bool is_expected) const;

  uint64_t number_ = 0;
  Encoding encoding_ = Encoding::varint;
  uint64_t integer_ = 0;
  Bytes payload_;
};

/// The fields of a message, in the order they were written.
class Message {
 public:
  explicit Message(Bytes bytes) : rest_(bytes) {}

  std::optional<Field> next();

 private:
  Bytes take(uint64_t count);

  Bytes rest_;
};

}  // namespace pumice::onnx
