// What a module must say, lest the specifications leave a driver free to give other answers.
#include "kir/spirv.h"

#include <gtest/gtest.h>
#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <functional>

#include "kernels/math.h"
#include "kir/buffer.h"

namespace pumice::test {
namespace {

using kir::Value;

/// Stores `function` of element `index`.
kir::Kernel kernel_of(DType dtype, const std::function<Value(Value)>& function, int64_t index = 0) {
  kir::Builder k({1, 1}, {.fp16 = true, .storage16 = true, .int64 = true});
  const auto x = kir::Buffer::input(k, "x", dtype, index + 1);
  kir::Buffer::output(k, "y", dtype).store(0, {function(x[index])});
  return k.finish();
}

Value doubled(Value x) { return x + x; }

bool says(const kir::Kernel& kernel, const kir::SpirvOptions& options, std::string_view words) {
  const std::vector<uint32_t> code = kir::to_spirv(kernel, options);
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_text text = nullptr;
  spvBinaryToText(context, code.data(), code.size(), 0, &text, nullptr);
  const bool is_there = std::string_view(text->str).find(words) != std::string_view::npos;
  spvTextDestroy(text);
  spvContextDestroy(context);
  return is_there;
}

TEST(Spirv, AsksToRoundToNearestInAllTypesWhereItConvertsToFp16) {
  const kir::Kernel halves = kernel_of(DType::f16, doubled);
  EXPECT_TRUE(says(halves, {}, "RoundingModeRTE 16"));
  EXPECT_TRUE(says(halves, {}, "RoundingModeRTE 32"));
  EXPECT_FALSE(says(halves, {.trust_floats = true}, "RoundingModeRTE"));
  EXPECT_FALSE(says(kernel_of(DType::f32, doubled), {}, "RoundingModeRTE"));
}

TEST(Spirv, KeepsNanInEachTypeThatItUses) {
  EXPECT_TRUE(says(kernel_of(DType::f16, doubled), {.preserve_nan = true}, "InfNanPreserve 16"));
  EXPECT_TRUE(says(kernel_of(DType::f64, doubled), {.preserve_nan = true}, "InfNanPreserve 64"));
  EXPECT_FALSE(says(kernel_of(DType::f32, doubled), {.preserve_nan = true}, "InfNanPreserve 64"));
}

TEST(Spirv, ForbidsRegroupingWhereTermsCancel) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const auto sine = [&](Value x) { return kernels::compute(ScalarOp::sin, dtype, {x}); };
    EXPECT_TRUE(says(kernel_of(dtype, sine), {}, "NoContraction"));
  }
  const auto quotient = [](Value x) {
    return kernels::compute(ScalarOp::div, DType::f32, {x, x + 1});
  };
  EXPECT_TRUE(says(kernel_of(DType::f32, quotient), {}, "NoContraction"));
  EXPECT_FALSE(
      says(kernel_of(DType::f32, [](Value x) { return fma(x, x, x); }), {}, "NoContraction"));
}

TEST(Spirv, AddsAFarOffsetToAnAddressIn64Bits) {
  constexpr int64_t index = 1'600'000'000;
  kir::Kernel kernel = kernel_of(DType::f32, doubled, index);
  kernel.by_address = true;
  const std::vector<uint32_t> code = kir::to_spirv(kernel, {});
  // A constant of 64 bits has its high word next; one of 32 has the next instruction.
  const auto offset = std::ranges::find(code, index / 4);
  ASSERT_NE(offset, code.end());
  EXPECT_EQ(offset[1], 0);
}

}  // namespace
}  // namespace pumice::test
