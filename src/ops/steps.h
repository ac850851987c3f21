// For operators that compute one step from another. The steps are written out one by one, in such
// a way that they all compile to the same kernels.
#pragma once

#include "ops/builder.h"

namespace pumice::ops {

/// A map of numbers that is computed once and kept, in at least fp32 if it is of floats. A plain
/// map may be copied into its readers, so a chain of them would make ever larger kernels.
Tensor stored(Builder& b, const Syms& shape, const Builder::Element& element);

/// How many steps serve every value of `length`. Throws UnsupportedError if they are too many.
int64_t steps_for(const Sym& length);

/// One step along a sequence. Its number is read from memory, since a literal would give each step
/// a kernel of its own.
class Step {
 public:
  Step(Builder& b, int64_t number, Sym length);

  /// Its place in the sequence. Steps past the end repeat the last.
  Expr time() const;
  /// Whether it lies within the sequence, or within the first `count` places.
  Expr exists() const;
  Expr is_among_first(const Expr& count) const { return number_ < count; }

 private:
  Expr number_;
  Sym length_;
};

/// The results of all steps along a new first axis, of `length`. Each is shaped `like` this.
Tensor stack_steps(Builder& b, const Tensors& results, const Sym& length, const Tensor& like);

}  // namespace pumice::ops
