#include "runtime/work.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::runtime {
namespace {

/// A point that goes through memory takes about as long as so many flops on registers.
constexpr double flops_per_point = 64;
/// Matrix hardware is at least so much faster.
constexpr double matrix_speedup = 4;

/// No driver says how fast its GPU is, but those with more units have faster ones too. This gives
/// a phone's or a laptop's 17 GFLOP, some 0.1 to 0.4 s, and an H100 1.2 TFLOP, some 30 ms. A
/// software driver has no watchdog, so its submits need only be short enough to stop between.
double flops_per_submit(const Target& target) {
  const auto units = static_cast<double>(target.compute_units);
  if (target.is_software) return units * 0x1p30;
  return std::max(units * units, 256.0) * 0x1p26;
}

double most_points(const ir::Axes& axes) {
  double points = 1;
  for (const Sym& extent : extents_of(axes)) points *= static_cast<double>(extent.range().hi);
  return points;
}

}  // namespace

double flops_of(const ir::Node& node, const CountPoints& points) {
  if (node.kind == ir::Node::Kind::contract)
    return 2 * node.products * points(concatenated(node.axes, node.inner));
  if (node.kind != ir::Node::Kind::attention) return 0;
  // A score serves all of a query's results, so its product has only the axes that it mentions.
  ir::Axes of_scores = node.inner;
  for (const ir::Axis& axis : node.axes) {
    if (ir::uses_any({&node.reductions[0].body, 1}, {axis})) of_scores.push_back(axis);
  }
  return 2 * (points(of_scores) + points(concatenated(node.axes, {node.inner[0]})));
}

double load_of(const ir::Node& node, const Target& target) {
  double products = flops_of(node, most_points);
  const double points = most_points(products > 0 ? node.axes : concatenated(node.axes, node.inner));
  if (node.half_operands && target.matrix && !target.is_software) products /= matrix_speedup;
  return (products + points * flops_per_point) / flops_per_submit(target);
}

}  // namespace pumice::runtime
