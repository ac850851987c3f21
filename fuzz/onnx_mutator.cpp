// Damage to the bytes of an ONNX file mostly breaks a length, and then only the reader sees it. So
// most changes are made to a field, and reach the operators.
#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <random>

#include "ops/call.h"
#include "protobuf.h"
#include "target.h"

namespace pumice::fuzz {
namespace {

constexpr auto integers = std::to_array<int64_t>({0,
                                                  1,
                                                  2,
                                                  3,
                                                  4,
                                                  5,
                                                  6,
                                                  7,
                                                  9,
                                                  11,
                                                  17,
                                                  -1,
                                                  -2,
                                                  -3,
                                                  1 << 16,
                                                  INT32_MAX,
                                                  INT32_MIN,
                                                  int64_t{1} << 32,
                                                  int64_t{1} << 62,
                                                  INT64_MAX,
                                                  INT64_MIN});
constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr auto reals = std::to_array<float>({0, 0.5, -1, 3, 1e-30, 1e7, 1e30, infinity, -infinity,
                                             std::numeric_limits<float>::quiet_NaN()});

// Of onnx.proto.
constexpr uint64_t graph_number = 7;
constexpr uint64_t op_type_number = 4;
constexpr uint64_t raw_data_number = 9;

class Mutator {
 public:
  Mutator(Fields& model, unsigned seed) : random_(seed) {
    messages_.push_back(&model);
    for (Field& field : model) {
      if (field.number >= graph_number) collect(field);
    }
  }

  void change_one_field() {
    switch (random_() % 8) {
      case 0: return repeat_or_drop(*any_of(messages_));
      case 1:
        if (!texts_.empty()) rename(*any_of(texts_));
        return;
      case 2:
      case 3:
        if (!data_.empty()) return change_element(any_of(data_)->bytes);
        [[fallthrough]];
      default:
        if (!integers_.empty()) any_of(integers_)->integer = any_of(integers);
    }
  }

 private:
  void collect(Field& field) {
    if (field.encoding == Field::Encoding::varint) return integers_.push_back(&field);
    if (field.fields.empty()) {
      const bool is_data =
          field.encoding == Field::Encoding::fixed32 || field.number == raw_data_number;
      return (is_data ? data_ : texts_).push_back(&field);
    }
    messages_.push_back(&field.fields);
    for (Field& inner : field.fields) collect(inner);
  }

  template <class Items>
  typename Items::value_type any_of(const Items& items) {
    return *std::next(items.begin(), static_cast<int64_t>(random_() % items.size()));
  }

  void repeat_or_drop(Fields& fields) {
    const auto place = fields.begin() + static_cast<int64_t>(random_() % fields.size());
    if (random_() % 2 == 0) {
      fields.erase(place);
    } else {
      fields.insert(place, Field(*place));
    }
  }

  void rename(Field& text) {
    text.bytes =
        text.number == op_type_number ? any_of(ops::registry()).first : any_of(texts_)->bytes;
  }

  template <class T>
  void overwrite(std::string& bytes, T value) {
    if (bytes.size() < sizeof(T)) return;
    std::memcpy(&bytes[random_() % (bytes.size() / sizeof(T)) * sizeof(T)], &value, sizeof(T));
  }

  void change_element(std::string& bytes) {
    if (bytes.size() % sizeof(int64_t) == 0 && random_() % 4 != 0) {
      overwrite(bytes, any_of(integers));
    } else {
      overwrite(bytes, any_of(reals));
    }
  }

  std::mt19937 random_;
  std::vector<Fields*> messages_;
  std::vector<Field*> integers_;
  std::vector<Field*> texts_;
  std::vector<Field*> data_;
};

}  // namespace
}  // namespace pumice::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  auto model = pumice::fuzz::parse_fields({reinterpret_cast<const char*>(data), size});
  if (!model || model->empty() || seed % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  pumice::fuzz::Mutator(*model, seed).change_one_field();
  const std::string changed = serialize(*model).substr(0, max_size);
  std::ranges::copy(changed, data);
  return changed.size();
}
