#include "ops/narrowing.h"

#include "base/narrow.h"
#include "ops/elementary.h"

namespace pumice::ops {
namespace {

using Kind = NarrowFormat::Kind;

/// A float that rounds down to the power of two that the call asks for.
Expr rounded_to_power(const Expr& x, DType dtype, const Call& call) {
  const std::string mode = call.choice("round_mode", {"up", "nearest", "down"});
  if (mode == "down") return x;
  const Expr below = x.cast(dtype).cast(x.dtype());
  return select(mode == "up" ? x > below : x >= below * 1.5, below * 2, x);
}

}  // namespace

Expr clamp_to_narrow(const Expr& x, DType dtype) {
  const NarrowFormat& format = narrow_format(dtype);
  const double largest = format.decode(format.largest);
  return min(max(x, format.kind == Kind::integer ? -format.sign_bit() : -largest), largest);
}

Expr to_narrow(const Expr& x, DType dtype, const Call& call) {
  const Kind kind = narrow_format(dtype).kind;
  if (kind == Kind::integer && is_float(x.dtype())) {
    // ONNX leaves a float beyond an integer type undefined. Its reference gives 0.
    return select(abs(x - clamp_to_narrow(x, dtype)) < 1, x, 0).cast(dtype);
  }
  if (kind == Kind::integer || kind == Kind::finite) return x.cast(dtype);

  const Expr real = to_real(x);
  Expr held = call.flag("saturate", true) ? clamp_to_narrow(real, dtype) : real;
  if (kind == Kind::zero_nan && call.flag("infinity_overflows")) {
    held = select(is_finite(real), held, real);
  }
  return (kind == Kind::power ? rounded_to_power(held, dtype, call) : held).cast(dtype);
}

}  // namespace pumice::ops
