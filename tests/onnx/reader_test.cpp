// The wire format and the reader, on whole, truncated and damaged bytes.
#include <gtest/gtest.h>
#include <pumice/pumice.h>

#include "onnx/wire.h"
#include "support/errors.h"
#include "support/random.h"

namespace pumice::test {
namespace {

using namespace std::string_literals;

onnx::Bytes bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

std::string varint(uint64_t value) {
  std::string text;
  for (; value >= 0x80; value >>= 7U) text += static_cast<char>(value | 0x80U);
  return text + static_cast<char>(value);
}

std::string field(uint64_t number, int64_t value) { return varint(number * 8) + varint(value); }
std::string field(uint64_t number, const std::string& payload) {
  return varint(number * 8 + 2) + varint(payload.size()) + payload;
}

/// `y = softmax(x + w)` on float32[2], with the field numbers of onnx.proto.
std::string small_model() {
  const auto port = [](const std::string& name) {
    const std::string tensor_type = field(1, 1) + field(2, field(1, field(1, 2)));
    return field(1, name) + field(2, field(1, tensor_type));
  };
  const std::string add = field(1, "x") + field(1, "w") + field(2, "t") + field(4, "Add");
  const std::string axis = field(1, "axis") + field(3, -1) + field(20, 2);
  const std::string softmax = field(1, "t") + field(2, "y") + field(4, "Softmax") + field(5, axis);
  const std::string ones = "\0\0\x80\x3f\0\0\x80\x3f"s;
  const std::string w = field(1, 2) + field(2, 1) + field(8, "w") + field(9, ones);
  const std::string graph =
      field(1, add) + field(1, softmax) + field(5, w) + field(11, port("x")) + field(12, port("y"));
  return field(1, 8) + field(7, graph) + field(8, field(2, 17));
}

std::vector<Array> run(const std::string& model) {
  return Session(parse_onnx(bytes_of(model)), {.device = "cpu"})
      .run({{"x", Array(DType::f32, {2})}});
}

TEST(Wire, ReadsRepeatedIntegersPackedOrNot) {
  const std::string text = field(3, 300) + field(3, varint(UINT64_MAX) + varint(7));
  std::vector<int64_t> values;
  for (onnx::Message message(bytes_of(text)); const auto next = message.next();) {
    EXPECT_EQ(next->number(), 3);
    next->append_integers(values);
  }
  EXPECT_EQ(values, (std::vector<int64_t>{300, -1, 7}));
}

TEST(Wire, RefusesMalformedFields) {
  const auto is_refused = [](std::string_view reason, const std::string& text) {
    return fails_with<ModelError>(reason,
                                  [&] { onnx::Message(bytes_of(text)).next().value().text(); });
  };
  EXPECT_TRUE(is_refused("truncated", "\x08\x80"));
  EXPECT_TRUE(is_refused("truncated", "\x0a" + varint(UINT64_MAX) + "abc"));
  EXPECT_TRUE(is_refused("truncated", "\x0d\x01\x02"));
  EXPECT_TRUE(is_refused("malformed", "\x08" + std::string(11, '\xff')));
  EXPECT_TRUE(is_refused("does not parse", "\x0f\x01"));
  EXPECT_TRUE(is_refused("wrong type", field(1, 5)));
}

TEST(Reader, ReadsAWholeModel) {
  EXPECT_EQ(relative_error(run(small_model())[0], Array({2}, std::vector{0.5F, 0.5F})), 0);
}

TEST(Reader, RefusesEveryTruncation) {
  const std::string model = small_model();
  for (size_t length = 0; length < model.size(); ++length) {
    EXPECT_THROW(parse_onnx(bytes_of(model).first(length)), ModelError) << length << " bytes";
  }
}

TEST(Reader, ADamagedModelRunsOrGetsAnErrorThatBlamesIt) {
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string model = small_model();
    model[random.between(0, std::ssize(model) - 1)] =
        static_cast<char>(random.between(0, random.one_in(2) ? 16 : 255));
    try {
      run(model);
    } catch (const Error& error) {
      ASSERT_EQ(std::string(error.what()).find("internal error"), std::string::npos)
          << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 2500);
}

}  // namespace
}  // namespace pumice::test
