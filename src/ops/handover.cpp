// The Builder at the two ends of a segment.
#include <algorithm>

#include "base/lists.h"
#include "ops/builder.h"
#include "ops/lower.h"
#include "ops/symbolic.h"

namespace pumice::ops {
namespace {

/// Whether a kernel could compute it, which it does in 32 bits.
bool fits_a_kernel(const Sym& a) { return a.is_constant() || a.range().fits_int32(); }

Expr element_expr(const Sym& a, DType dtype) {
  return a.is_constant() ? Expr::literal(to_scalar(a.constant(), dtype), dtype)
                         : Expr::index(a).cast(dtype);
}

}  // namespace

void Builder::set_variables(Syms variables, bool is_exact) {
  variables_ = std::move(variables);
  is_exact_ = is_exact;
}

Tensor Builder::receive(const std::string& name, const Carried& tensor) {
  // What follows a line break only keeps names apart.
  const std::string shown = name.substr(0, name.find("\n#"));
  if (tensor.kind == Carried::Kind::data) return input(shown, tensor.dtype, tensor.shape);
  if (tensor.kind == Carried::Kind::constant) return constant(tensor.array, shown);
  return map(tensor.shape, [&](const Index& i) {
    const Sym position = flatten(i, tensor.shape);
    Expr chosen = element_expr(tensor.elements.back(), tensor.dtype);
    for (int64_t k = std::ssize(tensor.elements) - 2; k >= 0; --k) {
      const Expr element = element_expr(tensor.elements[k], tensor.dtype);
      chosen = select(Expr::nonnegative(k - position), element, chosen);
    }
    return chosen;
  });
}

Carried Builder::hand_on(const Tensor& tensor) {
  Carried carried = {.dtype = tensor.dtype(), .shape = tensor.shape()};
  const auto known = symbolic_.find(tensor.id_);
  if (is_constant(tensor)) {
    carried.kind = Carried::Kind::constant;
    carried.array = graph_.values[tensor.id_].data;
  } else if (known != symbolic_.end() && std::ranges::all_of(known->second, fits_a_kernel)) {
    carried.kind = Carried::Kind::sizes;
    carried.elements = known->second;
  } else if (place_of_input(tensor.id_) < received_) {
    carried.source = place_of_input(tensor.id_);
  } else {
    const auto [place, is_new] = handed_on_.try_emplace(tensor.id_, graph_.outputs.size());
    if (is_new) output("", tensor);
    carried.source = received_ + place->second;
  }
  return carried;
}

size_t Builder::place_of_input(ir::ValueId id) const {
  return std::ranges::find(graph_.inputs, id) - graph_.inputs.begin();
}

// NOLINTNEXTLINE(bugprone-std-exception-baseclass): a signal to lower(), not an error
void Builder::suspend(Tensors saved) { throw Suspension{std::move(saved)}; }

Lowered Builder::finish_segment(bool keeps_all_inputs) {
  graph_.prune_and_sort();
  std::set<ir::ValueId> is_read;
  for (const ir::Node& node : graph_.nodes) {
    for (const ir::ValueId id : node.inputs()) is_read.insert(id);
  }
  std::vector<size_t> reads;
  const std::vector<ir::ValueId> all = std::exchange(graph_.inputs, {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (!is_read.contains(all[i]) && !(keeps_all_inputs && i < received_)) continue;
    graph_.inputs.push_back(all[i]);
    if (i < received_) reads.push_back(i);
  }
  return {std::move(graph_), std::move(assumptions_), std::move(variables_), std::move(reads)};
}

}  // namespace pumice::ops
