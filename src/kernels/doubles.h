// The transcendental functions in fp64, which drivers have only in fp32.
#pragma once

#include "kir/builder.h"

namespace pumice::kernels::doubles {

kir::Value exp(kir::Value x);
/// Of a positive number.
kir::Value log(kir::Value x);
/// `quarters` of a turn are added to the angle. Exact reduction ends at about a million turns.
kir::Value sine(kir::Value x, int quarters);
kir::Value tanh(kir::Value x);
kir::Value erf(kir::Value x);

}  // namespace pumice::kernels::doubles
