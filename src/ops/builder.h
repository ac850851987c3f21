// What operators are written with: tensors, the three primitives, and questions about sizes.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/graph.h"
#include "ops/assumptions.h"
#include "ops/point.h"

namespace pumice::ops {

using ir::Expr;
using ir::Exprs;

struct Lowered;

/// One coordinate per axis.
using Index = Syms;

/// A value of the graph under construction.
class Tensor {
 public:
  ir::ValueId id() const { return id_; }
  DType dtype() const { return dtype_; }
  const Syms& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  /// Negative axes count from the end. Throws ModelError if there is no such axis.
  int axis(int64_t axis) const;
  const Sym& dim(int64_t axis) const { return shape_[this->axis(axis)]; }
  bool is_empty() const;

  /// The element at `index`.
  Expr operator()(const Index& index) const;
  /// The same, for int32 indices that may depend on data. They must be in range.
  Expr at(Exprs index) const;
  /// The element that NumPy's broadcasting puts at `index` of a larger shape.
  Expr broadcast(const Index& index) const;

 private:
  friend class Builder;

  ir::ValueId id_ = -1;
  DType dtype_ = DType::f32;
  Syms shape_;
  std::optional<Expr> uniform_;  // all elements are this literal
};

using Tensors = std::vector<Tensor>;

/// `axis` as a number below `rank`, counted from the end if negative, or a ModelError.
int normalize_axis(int64_t axis, int rank);

/// Builds a graph of primitives. Small constant results are folded as they are made, and arithmetic
/// on shapes is followed symbolically, so that it never reaches the device.
class Builder {
 public:
  using Element = std::function<Expr(const Index& i)>;
  using Term = std::function<Expr(const Index& i, const Index& r)>;
  using Factors = std::function<std::pair<Expr, Expr>(const Index& i, const Index& r)>;

  /// `sizes` and `inputs` are the example that decides what cannot be proved. The arrays need real
  /// contents only if `has_contents`.
  Builder(Sizes sizes, std::span<const Array> inputs, bool has_contents);

  Tensor input(const std::string& name, DType dtype, Syms shape);
  Tensor constant(const Array& array, const std::string& name = "");
  /// Zeros, for a constant that the host computes and whose size is a number from the model. Throws
  /// UnsupportedError once a program has asked for too many.
  Array new_table(DType dtype, const Shape& shape);
  void output(const std::string& name, const Tensor& tensor);
  /// The nodes that follow come from this operator.
  void begin_operator(const std::string& name, bool keeps_fp32);
  /// Leaves the rest of this operator out of fp16, for one whose results are decisions.
  void keep_fp32() { keeps_fp32_ = true; }

  /// `result[i] = element(i)`.
  Tensor map(const Syms& shape, const Element& element);
  /// `result[i] = term(i, r)`, combined by `op` (add, mul, min or max) over all r in `inner`.
  Tensor reduce(ScalarOp op, const Syms& shape, const Syms& inner, const Term& term);
  /// `result[i]` = the sum over r of the product of `factors(i, r)`, in at least 32 bits. Put last
  /// the inner axis that memory should run along.
  Tensor contract(const Syms& shape, const Syms& inner, const Factors& factors);

  /// uint32[4], for a counter-based generator: the seed's low and high word, then those of a count
  /// that differs for each call of this and for each run.
  Tensor random_state();

  /// Whether `a >= b`, and whether `a == b`, for the example. The answer becomes an assumption
  /// unless it can be proved.
  bool at_least(const Sym& a, const Sym& b);
  bool equal(const Sym& a, const Sym& b);
  /// The example's value of `a`, which becomes an assumption.
  int64_t fix(const Sym& a);

  bool is_constant(const Tensor& tensor) const;
  /// The elements of an integer tensor that describes a shape, as symbols where they vary. This and
  /// contents() end the segment if the device must compute them: the next one lowers the operator
  /// again, and gets its answer.
  Syms integers(const Tensor& tensor);
  /// The elements of a tensor that must be known now. What they depend on becomes an assumption.
  Array contents(const Tensor& tensor);

  /// Ends the segment within an operator that needs a number which it computes itself. The next
  /// segment lowers it again, with `saved` in resumed(), which is otherwise empty.
  [[noreturn]] static void suspend(Tensors saved);
  const Tensors& resumed() const { return resumed_; }

  // For the two ends of a segment.

  /// The size variables of the inputs. More are made for sizes in their contents, unless
  /// `is_exact`.
  void set_variables(Syms variables, bool is_exact);
  Tensor receive(const std::string& name, const Carried& tensor);
  /// For the operator that has just begun.
  void resume(Tensors saved) { resumed_ = std::move(saved); }
  /// How many have begun.
  size_t operators() const { return graph_.sources.size(); }
  Carried hand_on(const Tensor& tensor);
  /// Leaves the builder empty. Inputs that nothing reads are dropped, unless `keeps_all_inputs`.
  Lowered finish_segment(bool keeps_all_inputs);

 private:
  Tensor add_input(const std::string& name, DType dtype, Syms shape);
  Tensor add_node(ir::Node node, const Expr& element);
  Tensor add_reduction(ir::Node::Kind kind, const Syms& shape, const Syms& inner,
                       const std::function<ir::Reduction(const Index&, const Index&)>& make);
  Tensor handle(ir::ValueId id) const;
  std::optional<Array> fold(const ir::Node& node) const;
  bool has_elements(const Syms& shape);
  Syms settled(Syms shape);
  const ir::Axes& axes_for(const std::string& prefix, const Syms& shape);
  std::optional<Syms> symbolic_elements_of(const ir::Node& node);
  size_t follow(ir::ValueId id, int depth, std::map<ir::ValueId, size_t>& failed);
  void bind_elements(ir::ValueId id);
  Array input_contents(size_t place);
  Array evaluate_on_host(ir::ValueId id);
  size_t place_of_input(ir::ValueId id) const;

  ir::Graph graph_;
  Assumptions assumptions_;
  Sizes sizes_;
  std::span<const Array> inputs_;
  bool has_contents_;
  bool keeps_fp32_ = false;
  size_t folded_bytes_ = 0;
  int64_t table_elements_ = 0;
  /// Nodes of one shape share their variables, which keeps a long model in less memory.
  FingerprintMap<ir::Axes> axes_;
  /// The elements of small integer tensors that are computed from sizes.
  std::unordered_map<ir::ValueId, Syms> symbolic_;
  /// The inputs, and all that is computed from their elements.
  std::unordered_set<ir::ValueId> from_inputs_;
  std::unordered_map<ir::ValueId, size_t> producers_;
  /// How many inputs come from outside. The random states follow them.
  size_t received_ = 0;
  Syms variables_;
  bool is_exact_ = true;
  Tensors resumed_;
  std::unordered_map<ir::ValueId, size_t> handed_on_;
};

/// Thrown when the segment must end after so many operators, for the next to know their results.
struct NeedsResults {
  size_t operators;
};

/// Thrown by Builder::suspend.
struct Suspension {
  Tensors saved;
};

/// Thrown when a shape depends on an input's contents and the example has none.
struct NeedsInputContents {};

}  // namespace pumice::ops
