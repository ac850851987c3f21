// The fields of IEEE's fp32 and fp16: the bits of the mantissa, and the bias of the exponent.
#pragma once

namespace pumice {

constexpr int fp32_mantissa = 23;
constexpr int fp32_bias = 127;
constexpr int fp16_mantissa = 10;
constexpr int fp16_bias = 15;

}  // namespace pumice
