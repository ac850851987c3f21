#include "ops/builder.h"

#include <algorithm>
#include <cstring>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "ops/limits.h"
#include "ops/symbolic.h"
#include "reference/evaluate.h"

namespace pumice::ops {
namespace {

using Role = ir::Value::Role;

/// Larger constant expressions are left to the device, which computes them once, at load.
constexpr int64_t max_folded_points = 4096;
/// So are all but the smallest, once this much has been folded.
constexpr size_t max_folded_bytes = size_t{1} << 28U;
constexpr int64_t always_folded_points = 32;
constexpr int64_t max_table_elements = int64_t{1} << 25U;
/// One recurrent layer can be a hundred thousand of them, and a loop can repeat it.
constexpr size_t max_values = 2'000'000;

int64_t count_points(const ir::Node& node) {
  return element_count(ir::capacity_of(extents_of(concatenated(node.axes, node.inner))));
}

/// Such as a scalar, or a filled tensor. Its loads become a literal.
bool is_uniform(const Array& array) {
  const size_t width = size_of(array.dtype());
  return array.size() > 0 && array.size() <= max_folded_points &&
         std::memcmp(array.data(), array.data() + width, array.nbytes() - width) == 0;
}

}  // namespace

int normalize_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int Tensor::axis(int64_t axis) const { return normalize_axis(axis, rank()); }

bool Tensor::is_empty() const { return contains(shape_, 0); }

Expr Tensor::operator()(const Index& index) const { return at(ir::index_exprs(index)); }

Expr Tensor::at(Exprs index) const {
  require(index.size() == shape_.size(), "expected a tensor of rank {}, but its shape is {}",
          index.size(), shape_);
  if (is_empty()) return Expr::number(0, dtype_);
  // An index that depends on data is still checked when every element is the same.
  if (uniform_ && ir::index_syms(index)) return *uniform_;
  return Expr::load(id_, dtype_, std::move(index));
}

Expr Tensor::broadcast(const Index& index) const {
  require(index.size() >= shape_.size(), "the shape {} does not broadcast to rank {}", shape_,
          index.size());
  Index own = sublist(index, index.size() - shape_.size(), index.size());
  for (size_t axis = 0; axis < own.size(); ++axis) own[axis] = shape_[axis] == 1 ? 0 : own[axis];
  return (*this)(own);
}

Builder::Builder(Sizes sizes, std::span<const Array> inputs, bool has_contents)
    : sizes_(std::move(sizes)), inputs_(inputs), has_contents_(has_contents) {}

Tensor Builder::handle(ir::ValueId id) const {
  const ir::Value& value = graph_.values[id];
  Tensor tensor;
  tensor.id_ = id;
  tensor.dtype_ = value.type.dtype;
  tensor.shape_ = value.type.shape;
  if (value.role == Role::constant && is_uniform(value.data)) {
    tensor.uniform_ = Expr::literal(read_element(value.data, 0), tensor.dtype_);
  }
  return tensor;
}

Tensor Builder::input(const std::string& name, DType dtype, Syms shape) {
  ++received_;
  return add_input(name, dtype, std::move(shape));
}

Tensor Builder::add_input(const std::string& name, DType dtype, Syms shape) {
  require_countable(shape);
  graph_.inputs.push_back(
      graph_.add({Role::input, ir::Type::dense(dtype, std::move(shape)), name}));
  from_inputs_.insert(graph_.inputs.back());
  return handle(graph_.inputs.back());
}

Tensor Builder::random_state() { return add_input("random state", DType::u32, {4}); }

Array Builder::new_table(DType dtype, const Shape& shape) {
  table_elements_ = checked_add(table_elements_, element_count(shape));
  require<UnsupportedError>(table_elements_ <= max_table_elements,
                            "with a table of {}, the model exceeds the limit of {} table elements",
                            shape, max_table_elements);
  return {dtype, shape};
}

Tensor Builder::constant(const Array& array, const std::string& name) {
  const ir::Type type = ir::Type::dense(array.dtype(), ir::to_syms(array.shape()));
  require_countable(type.shape);
  return handle(graph_.add({Role::constant, type, name, array}));
}

void Builder::output(const std::string& name, const Tensor& tensor) {
  const ir::ValueId id =
      graph_.add({Role::output, ir::Type::dense(tensor.dtype(), tensor.shape()), name});
  graph_.outputs.push_back(id);
  if (tensor.is_empty()) return;
  // A copy, so that any tensor can be an output, even twice. Fusion removes it.
  ir::Node copy{.axes = axes_for("i", tensor.shape())};
  copy.stores = {{id, indices_of(copy.axes), tensor(indices_of(copy.axes))}};
  graph_.nodes.push_back(std::move(copy));
}

void Builder::begin_operator(const std::string& name, bool keeps_fp32) {
  graph_.sources.push_back(name);
  keeps_fp32_ = keeps_fp32;
  resumed_.clear();
}

/// Every extent in the graph is the constant 0 or is assumed positive.
bool Builder::has_elements(const Syms& shape) {
  require_rank(shape.size());
  require_countable(shape);
  bool result = true;
  for (const Sym& extent : shape) {
    if (!at_least(extent, 0)) {
      fail<ModelError>("the shape {} has a negative dimension", ir::evaluate_shape(shape, sizes_));
    }
    result &= at_least(extent, 1);
  }
  return result;
}

/// An extent of 1 broadcasts, so it is always the constant.
Syms Builder::settled(Syms shape) {
  for (Sym& extent : shape) {
    if (is_intricate(extent)) extent = fix(extent);
    if (!extent.is_constant() && equal(extent, 1)) extent = 1;
  }
  return shape;
}

const ir::Axes& Builder::axes_for(const std::string& prefix, const Syms& shape) {
  const auto [entry, is_new] = axes_.try_emplace(Fingerprint::of(prefix, shape));
  if (is_new) entry->second = ir::make_axes(prefix, shape);
  return entry->second;
}

std::optional<Syms> Builder::symbolic_elements_of(const ir::Node& node) {
  return symbolic_elements(graph_, node, symbolic_, [&](const Sym& a) { return at_least(a, 0); });
}

std::optional<Array> Builder::fold(const ir::Node& node) const {
  const auto is_known = [&](ir::ValueId id) { return graph_.values[id].role == Role::constant; };
  const int64_t most = folded_bytes_ < max_folded_bytes ? max_folded_points : always_folded_points;
  if (count_points(node) > most || !std::ranges::all_of(node.inputs(), is_known) ||
      !node.sizes().empty()) {
    return std::nullopt;
  }
  const auto data = [&](ir::ValueId id) -> const Array& { return graph_.values[id].data; };
  return reference::evaluate(graph_, node, {}, data)[0];
}

Tensor Builder::add_node(ir::Node node, const Expr& element) {
  require<UnsupportedError>(graph_.values.size() < max_values,
                            "the model exceeds the limit of {} tensors in one program", max_values);
  const Syms shape = extents_of(node.axes);
  if (!has_elements(shape)) {
    const Syms empty = map_each(shape, [&](const Sym& n) { return at_least(n, 1) ? n : 0; });
    return handle(graph_.add({Role::intermediate, ir::Type::dense(element.dtype(), empty)}));
  }
  const ir::ValueId id = graph_.add({Role::intermediate, ir::Type::dense(element.dtype(), shape)});
  node.stores = {{id, indices_of(node.axes), element}};
  if (!graph_.sources.empty()) node.sources = {static_cast<int>(graph_.sources.size()) - 1};
  node.keeps_fp32 = keeps_fp32_;
  if (const auto folded = fold(node)) {
    folded_bytes_ += folded->nbytes();
    return constant(*folded);
  }

  if (auto elements = symbolic_elements_of(node)) {
    if (std::ranges::all_of(*elements, &Sym::is_constant)) {
      Array array(element.dtype(), ir::capacity_of(shape));
      for (int64_t i = 0; i < array.size(); ++i) {
        write_element(array, i, to_scalar((*elements)[i].constant(), array.dtype()));
      }
      return constant(array);
    }
    symbolic_.emplace(id, *std::move(elements));
  }
  const auto is_from_inputs = [&](ir::ValueId input) { return from_inputs_.contains(input); };
  if (std::ranges::any_of(node.inputs(), is_from_inputs)) from_inputs_.insert(id);
  producers_.emplace(id, graph_.nodes.size());
  graph_.nodes.push_back(std::move(node));
  return handle(id);
}

Tensor Builder::map(const Syms& shape, const Element& element) {
  has_elements(shape);  // `element` must not see a shape that cannot be
  const ir::Axes& axes = axes_for("i", settled(shape));
  return add_node({.axes = axes}, element(indices_of(axes)));
}

Tensor Builder::add_reduction(
    ir::Node::Kind kind, const Syms& shape, const Syms& inner,
    const std::function<ir::Reduction(const Index&, const Index&)>& make) {
  has_elements(shape);  // `make` must not see a shape that cannot be
  const bool has_terms = has_elements(inner);
  ir::Node node{kind, axes_for("i", settled(shape)), axes_for("r", inner)};
  const ir::Reduction reduction = make(indices_of(node.axes), indices_of(node.inner));
  const DType dtype = reduction.body.dtype();
  if (!has_terms) {
    return add_node({.axes = node.axes}, Expr::literal(reduction.identity(), dtype));
  }
  if (product(inner) == 1) return add_node({.axes = node.axes}, reduction.body);
  node.reductions = {reduction};
  return add_node(std::move(node), Expr::result(0, dtype));
}

Tensor Builder::reduce(ScalarOp op, const Syms& shape, const Syms& inner, const Term& term) {
  return add_reduction(ir::Node::Kind::reduce, shape, inner, [&](const Index& i, const Index& r) {
    const Expr body = term(i, r);
    require(info(op).accepts(body.dtype()), "{} is not defined on {}", info(op).name, body.dtype());
    return ir::Reduction{op, body};
  });
}

Tensor Builder::contract(const Syms& shape, const Syms& inner, const Factors& factors) {
  return add_reduction(ir::Node::Kind::contract, shape, inner, [&](const Index& i, const Index& r) {
    const auto [lhs, rhs] = factors(i, r);
    require(lhs.dtype() == rhs.dtype(), "type mismatch: product of {} and {}", lhs.dtype(),
            rhs.dtype());
    return ir::sum_of_products(widen(lhs), widen(rhs));
  });
}

}  // namespace pumice::ops
