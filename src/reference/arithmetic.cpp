#include "reference/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace pumice::reference {
namespace {

template <class T>
bool compare(ScalarOp op, T a, T b) {
  switch (op) {
    case ScalarOp::equal: return a == b;
    case ScalarOp::less: return a < b;
    case ScalarOp::less_equal: return a <= b;
    default: return std::isnan(a);
  }
}

double apply_real(ScalarOp op, double a, double b) {
  switch (op) {
    case ScalarOp::add: return a + b;
    case ScalarOp::sub: return a - b;
    case ScalarOp::mul: return a * b;
    case ScalarOp::div: return a / b;
    case ScalarOp::rem: return std::fmod(a, b);
    case ScalarOp::pow: return std::pow(a, b);
    case ScalarOp::min: return std::isnan(a) || a < b ? a : b;
    case ScalarOp::max: return std::isnan(a) || a > b ? a : b;
    case ScalarOp::neg: return -a;
    case ScalarOp::abs: return std::abs(a);
    case ScalarOp::floor: return std::floor(a);
    case ScalarOp::round: return std::nearbyint(a);
    case ScalarOp::sqrt: return std::sqrt(a);
    case ScalarOp::exp: return std::exp(a);
    case ScalarOp::log: return std::log(a);
    case ScalarOp::sin: return std::sin(a);
    case ScalarOp::cos: return std::cos(a);
    case ScalarOp::tanh: return std::tanh(a);
    case ScalarOp::erf: return std::erf(a);
    default: fail<InternalError>("{} of floats", info(op).name);
  }
}

/// `T` is the 64-bit integer of the operands' signedness. The result is not yet wrapped.
template <class T>
uint64_t apply_integer(ScalarOp op, T a, T b, int bits) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool divides_by_minus_one = std::is_signed_v<T> && y == UINT64_MAX;  // can overflow
  switch (op) {
    case ScalarOp::add: return x + y;
    case ScalarOp::sub: return x - y;
    case ScalarOp::mul: return x * y;
    case ScalarOp::div: return b == 0 ? 0 : divides_by_minus_one ? 0 - x : a / b;
    case ScalarOp::rem: return b == 0 || divides_by_minus_one ? 0 : a % b;
    case ScalarOp::min: return std::min(a, b);
    case ScalarOp::max: return std::max(a, b);
    case ScalarOp::bit_and: return x & y;
    case ScalarOp::bit_or: return x | y;
    case ScalarOp::bit_xor: return x ^ y;
    case ScalarOp::shift_left: return y < static_cast<uint64_t>(bits) ? x << y : 0;
    case ScalarOp::shift_right: return y < static_cast<uint64_t>(bits) ? a >> y : 0;
    case ScalarOp::neg: return 0 - x;
    case ScalarOp::abs: return a > 0 ? x : 0 - x;
    case ScalarOp::bit_not: return ~x;
    default: fail<InternalError>("{} of integers", info(op).name);
  }
}

template <class T>
Scalar apply_integer(ScalarOp op, DType dtype, Scalar a, Scalar b) {
  const auto x = static_cast<T>(a.integer());
  const auto y = static_cast<T>(b.integer());
  if (info(op).yields_bool) return Scalar::from_integer(compare(op, x, y) ? 1 : 0);
  const uint64_t bits = apply_integer(op, x, y, bits_of(dtype));
  const Scalar whole = Scalar::from_integer(static_cast<int64_t>(bits));
  return decode(dtype == DType::boolean ? bits & 1U : encode(whole, dtype), dtype);
}

}  // namespace

Scalar apply(ScalarOp op, DType dtype, Scalar a, Scalar b) {
  if (is_signed(dtype)) return apply_integer<int64_t>(op, dtype, a, b);
  if (!is_float(dtype)) return apply_integer<uint64_t>(op, dtype, a, b);
  if (info(op).yields_bool) return Scalar::from_integer(compare(op, a.real(), b.real()) ? 1 : 0);
  const Scalar result = Scalar::from_real(apply_real(op, a.real(), b.real()));
  // Quantization rounds a quotient to an integer, so fp32's own rounding decides its ties.
  return op == ScalarOp::div ? convert(result, DType::f64, widened(dtype)) : result;
}

}  // namespace pumice::reference
