// Between fp32 and the codes of the narrow types, on the device. base/narrow.h has the rules.
#pragma once

#include "kir/builder.h"

namespace pumice::kernels {

kir::Value decode_narrow(kir::Value code, DType dtype);
/// `value` may be of any type that a register holds.
kir::Value encode_narrow(kir::Value value, DType dtype);

/// Of a small integer's code, or 0 if it is unsigned.
int sign_bit_of(DType dtype);

/// The integer of at most 8 bits that starts at bit `first` of the uint32 `word`, as fp32.
kir::Value decode_field(kir::Value word, kir::Value first, DType dtype);

}  // namespace pumice::kernels
