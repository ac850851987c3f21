// Where Resize samples its input.
//
// Positions are fractions of integers, so a sample that falls exactly on an element, or halfway
// between two, does so on every device. A GPU's float division does not promise that.
#pragma once

#include <vector>

#include "ops/call.h"

namespace pumice::ops {

struct Fraction {
  Sym numerator;
  Sym denominator = 1;
};

/// `(slope * i + offset) / denominator`, for an output coordinate `i`.
struct Line {
  Sym slope;
  Sym offset;
  Sym denominator = 1;
};

/// The int32 at or below a position, and the float that is left.
struct Position {
  Expr whole;
  Expr fraction;
};

struct ResizedAxis {
  int axis;
  Sym input;
  Sym output;
  Fraction scale;
  Line source;
};

/// The axes that a call of Resize changes.
std::vector<ResizedAxis> resized_axes(Builder& b, const Call& call);

/// The position on `line` of coordinate `i`, which is below `count`.
Position locate(Builder& b, const Line& line, const Sym& count, const Sym& i);

}  // namespace pumice::ops
