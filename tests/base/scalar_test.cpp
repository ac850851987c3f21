#include "base/scalar.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace pumice::test {
namespace {

uint64_t bits(double value, DType dtype) { return encode(Scalar::from_real(value), dtype); }

int64_t to_integer(double value, DType dtype) {
  return convert(Scalar::from_real(value), DType::f32, dtype).integer();
}

TEST(Scalar, Float16HasItsLandmarks) {
  EXPECT_EQ(bits(1, DType::f16), 0x3c00);
  EXPECT_EQ(bits(-2.5, DType::f16), 0xc100);
  EXPECT_EQ(bits(-0.0, DType::f16), 0x8000);
  EXPECT_EQ(bits(0x1p-24, DType::f16), 0x0001);
  EXPECT_EQ(bits(0x1p-14, DType::f16), 0x0400);
  EXPECT_EQ(bits(65519.9, DType::f16), 0x7bff);
  EXPECT_EQ(bits(65520, DType::f16), 0x7c00);
  EXPECT_EQ(bits(-1e300, DType::f16), 0xfc00);
  EXPECT_TRUE(std::isnan(decode(bits(NAN, DType::f16), DType::f16).real()));
}

TEST(Scalar, BFloat16IsTheUpperHalfOfFloat32) {
  for (uint32_t pattern = 0; pattern <= UINT16_MAX; ++pattern) {
    const double expected = std::bit_cast<float>(pattern << 16U);
    const double got = decode(pattern, DType::bf16).real();
    ASSERT_TRUE(got == expected || (std::isnan(got) && std::isnan(expected))) << pattern;
  }
}

TEST(Scalar, HalvesRoundToTheNearestAndTiesToEven) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (uint64_t below = 0; std::isfinite(decode(below + 1, dtype).real()); ++below) {
      const double low = decode(below, dtype).real();
      const double tie = (low + decode(below + 1, dtype).real()) / 2;
      const std::array got = {bits(low, dtype), bits(std::nextafter(tie, 0), dtype),
                              bits(tie, dtype), bits(std::nextafter(tie, HUGE_VAL), dtype)};
      ASSERT_EQ(got, (std::array{below, below, below + below % 2, below + 1})) << to_string(dtype);
    }
  }
}

TEST(Scalar, FloatsTruncateToIntegersThatWrap) {
  EXPECT_EQ(to_integer(-2.9, DType::i32), -2);
  EXPECT_EQ(to_integer(200, DType::i8), -56);
  EXPECT_EQ(to_integer(-1, DType::u16), 65535);
  EXPECT_EQ(to_integer(0.25, DType::boolean), 1);
  EXPECT_EQ(to_integer(-0.0, DType::boolean), 0);
  EXPECT_EQ(convert(Scalar::from_integer(-1), DType::u64, DType::f32).real(), 0x1p64);
}

TEST(Scalar, TypesKnowTheirEnds) {
  EXPECT_EQ(lowest(DType::i8).integer(), -128);
  EXPECT_EQ(highest(DType::u32).integer(), UINT32_MAX);
  EXPECT_EQ(lowest(DType::i64).integer(), INT64_MIN);
  EXPECT_EQ(highest(DType::boolean).integer(), 1);
  EXPECT_EQ(lowest(DType::f16).real(), -HUGE_VAL);
}

}  // namespace
}  // namespace pumice::test
