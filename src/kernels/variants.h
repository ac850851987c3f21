// The ways that a node's kernel can run through memory, for the layout solver to choose among. No
// generator is told the choice: each finds it again from the layouts.
#pragma once

#include <vector>

#include "kernels/access.h"
#include "target/target.h"

namespace pumice::kernels {

/// What the loads of `operand` should run along, whichever variant the kernel is.
struct Wish {
  ir::Expr operand;
  Run run;
};

/// A product wants its operands to run along K. A fragment kernel wants one step of K from
/// neighbouring rows side by side as well: a subgroup's load then covers whole cache lines.
std::vector<Wish> wishes_of(const ir::Node& node, const Target& target);

/// Each run along which the kernel's threads can hold neighbouring results, in whole axes or in
/// one of `packs`. There is at least one; its variable is a constant if the node has one point.
std::vector<Run> variants_of(const ir::Node& node, const Target& target,
                             const std::vector<int64_t>& packs);

/// Whether an axis of this extent divides into more than one such pack.
bool divides_into(const Sym& extent, int64_t pack);

}  // namespace pumice::kernels
