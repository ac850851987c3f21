#include "kernels/family.h"

#include <algorithm>

#include "ir/walk.h"
#include "kernels/attention.h"
#include "kernels/bytes.h"
#include "kernels/contraction.h"
#include "kernels/stages.h"

namespace pumice::kernels {
namespace {

/// Whether each of several channels slides a window of its own over the rows.
bool is_depthwise(const ir::Node& node, const Contraction& contraction) {
  constexpr int64_t max_taps = 1024;
  if (contraction.columns.size() > 1 || contraction.batch.axes().size() != 1 ||
      contraction.batch.is_dynamic() || contraction.depth.is_dynamic() ||
      contraction.depth.size() > max_taps) {
    return false;
  }
  return std::ranges::any_of(ir::loads_in({&node.lhs(), 1}), [&](const ir::Expr& load) {
    return std::ranges::any_of(load.args(), [&](const ir::Expr& coordinate) {
      return ir::uses_any({&coordinate, 1}, contraction.rows.axes()) &&
             ir::uses_any({&coordinate, 1}, node.inner);
    });
  });
}

/// A tiled kernel has about a thread for every three terms along K, which may be too few for them.
bool has_heavy_stages(const ir::Node& node, const Contraction& contraction) {
  return stage_terms(node) > 16 * contraction.depth.size();
}

}  // namespace

std::string to_string(Family family) {
  switch (family) {
    case Family::map: return "map";
    case Family::reduce: return "reduce";
    case Family::dot: return "dot";
    case Family::depthwise: return "depthwise";
    case Family::fragment:
    case Family::staged:
    case Family::attention: return "coopmat";
    case Family::fma:
    case Family::plain_attention: break;
  }
  return "fma";
}

Family family_of(const ir::Node& node, const Target& target) {
  if (node.kind == ir::Node::Kind::map) return Family::map;
  if (node.kind == ir::Node::Kind::attention)
    return has_matrix_attention(node, target) ? Family::attention : Family::plain_attention;
  if (node.kind == ir::Node::Kind::reduce) return Family::reduce;
  const bool has_dots = target.features.integer_dot && multiplies_bytes(node);
  if (!has_dots && node.lhs().dtype() != DType::f32) return Family::reduce;
  const Contraction contraction(node);
  const int64_t rows = contraction.rows.size();
  const int64_t columns = contraction.columns.size();
  if (rows == 1 && columns == 1) return Family::reduce;
  if (has_heavy_stages(node, contraction)) return Family::reduce;
  if (has_dots) return rows == 1 || columns == 1 ? Family::reduce : Family::dot;
  if (is_depthwise(node, contraction)) return Family::depthwise;
  const bool has_matrices = node.half_operands && target.matrix.has_value();
  // A single row wastes most of a fragment, but reading the weights takes longer than that. And
  // they keep one layout for every batch size.
  if (has_matrices && target.matrix->lanes && (columns > 1 || contraction.batch.size() == 1)) {
    return Family::fragment;
  }
  if (rows == 1 || columns == 1) return Family::reduce;
  return has_matrices ? Family::staged : Family::fma;
}

bool can_sum_rows(const ir::Node& node, const Target& target) {
  if (family_of(node, target) != Family::fragment) return false;
  const LaneLayouts& lanes = target.matrix.value().lanes.value();
  return lanes.a == lanes.c;
}

}  // namespace pumice::kernels
