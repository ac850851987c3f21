// A number in a small model must not make the host compute a table of that size.
#include <gtest/gtest.h>

#include "support/model.h"

namespace pumice::test {
namespace {

constexpr size_t mebibyte = 1U << 20U;

size_t constant_bytes(const TestModel& model) {
  size_t bytes = 0;
  for (const ir::Value& value : model.lowered().values) bytes += value.data.nbytes();
  return bytes;
}

TEST(Tables, TheDeviceFindsThePositionsOfALongResize) {
  TestModel m;
  m.output(m.op("Resize", {m.input({1000}), "", "", m.integers({16'515'073})},
                {{"mode", std::string("cubic")}}));
  EXPECT_LT(constant_bytes(m), mebibyte);
}

TEST(Tables, TheDeviceFindsTheRootsOfALongTransform) {
  constexpr int64_t prime = 16'777'213;
  for (const int64_t length : {prime, prime + 3}) {
    TestModel m;
    m.output(m.op("DFT", {m.input({1, length, 2})}));
    EXPECT_LT(constant_bytes(m), mebibyte) << length;
  }
}

}  // namespace
}  // namespace pumice::test
