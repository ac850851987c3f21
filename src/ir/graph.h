// The graph of primitives. Lowering makes one node per primitive; fusion merges nodes into bigger
// ones of the same form, until each is one kernel.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <functional>
#include "base/sym.h"
#include "ir/expr.h"
#include "ir/layout.h"
#include "ir/shapes.h"
#include "pumice/array.h"
#include "pumice/storage.h"

namespace pumice::ir {

struct Type {
  DType dtype = DType::f32;
  Syms shape;
  Layout layout;
  Storage storage = Storage::buffer;
  /// A letter per axis of the shape, or `*` for one without a name. Empty if none has one.
  std::string axis_names = {};

  static Type dense(DType dtype, Syms shape);
  int rank() const { return static_cast<int>(shape.size()); }
};

struct Value {
  enum class Role : uint8_t {
    input,
    constant,
    intermediate,
    output,
    local,  ///< The result of a kernel's stage. Each workgroup has its own, in shared memory.
  };

  Role role = Role::intermediate;
  Type type;
  std::string name;
  Array data;  ///< Of a constant.
  /// Weights [batch, n, k], stored for one kind of contraction kernel, with zeros as padding.
  bool is_prepacked = false;
  /// For people: why fusion left it in memory, between two kernels.
  std::string kept_because = {};

  /// The extents that its strides follow from. An intermediate is strided for the largest sizes it
  /// can have, so that its addresses are the same for all of them. The caller's tensors are dense.
  Syms stored_shape() const;
  /// Bytes in memory at the largest sizes.
  int64_t capacity_bytes() const;
};

/// One loop of a node.
struct Axis {
  Sym index;  ///< Its variable; the constant 0 if the extent is 1.
  Sym extent;
};
using Axes = std::vector<Axis>;

/// Axes named `prefix`0, `prefix`1, ...
Axes make_axes(const std::string& prefix, std::span<const Sym> extents);
Syms indices_of(const Axes& axes);
Syms extents_of(const Axes& axes);
/// Whether any of `exprs` mentions one of `axes`.
bool uses_any(std::span<const Expr> exprs, const Axes& axes);

/// `body` combined over a node's inner axes. It may use the results of the reductions before it.
struct Reduction {
  ScalarOp op;  ///< add, mul, min or max.
  Expr body;

  /// What it gives for no elements.
  Scalar identity() const;
};

/// Writes one element per point of the node's axes, and of its inner axes too if `index` uses them.
struct Store {
  ValueId value;
  Syms index;
  Expr element;
  /// It only happens where all of these are nonnegative.
  Syms conditions = {};
  /// It writes the sum of the elements that have one index, which are one of the node's blocks.
  bool is_block_sum = false;
};

/// A part of a contraction's results that one workgroup must hold.
struct Block {
  int64_t rows = 0;
  int64_t columns = 0;
};

struct Node {
  enum class Kind : uint8_t {
    map,     ///< No inner axes and no reduction.
    reduce,  ///< A chain of reductions over the same rows.
    /// Sums of products that share their left operand, and perhaps statistics of that operand.
    contract,
    /// Two inner axes: the keys, and a key's width. Four reductions: query times key over the
    /// width; then, over the keys, a softmax's maximum and sum, and its weights times the values.
    attention,
  };

  Kind kind = Kind::map;
  Axes axes;
  Axes inner;
  std::vector<Reduction> reductions;
  std::vector<Store> stores;

  /// The operators that it came from, as places in Graph::sources.
  std::vector<int> sources;
  /// The user asked that it be left out of fp16.
  bool keeps_fp32 = false;
  /// A contraction may round its operands to fp16.
  bool half_operands = false;

  /// The first so many reductions of a contraction are its sums of products.
  int products = 1;
  /// Set if a store is a block sum.
  Block block = {};
  /// Small nodes that each workgroup runs whole, in this order, before its share of this one.
  std::vector<Node> stages = {};

  /// The operands of a contraction.
  const Expr& lhs() const { return reductions[0].body.args()[0]; }
  const Expr& rhs(int product = 0) const { return reductions[product].body.args()[1]; }

  /// The bodies of its reductions and the elements of its stores.
  Exprs expressions() const;
  /// Passes each of those through `change`.
  void rewrite(const std::function<Expr(const Expr&)>& change);
  /// The values in memory that it and its stages load, and that it stores; each once, in order.
  std::vector<ValueId> inputs() const;
  std::vector<ValueId> outputs() const;
  /// The most points that its axes and inner axes have together.
  int64_t terms() const;
  /// The run-time sizes that its loops and expressions mention.
  Syms sizes() const;
  /// Whether `store` happens at each point of the inner axes.
  bool is_inner(const Store& store) const;
  /// Whether it may find an index out of range.
  bool checks_indices() const;
};

/// The body of a contraction. Unlike `lhs * rhs`, it stays a product when an operand is 1.
Reduction sum_of_products(const Expr& lhs, const Expr& rhs);

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< Producers before consumers.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// The names of the model's operators.
  std::vector<std::string> sources;

  ValueId add(Value value);
  /// Drops the nodes that no output needs, and puts the rest in order.
  void prune_and_sort();
  /// For each value, the node that stores it, or -1. Only `elide_concats` gives one several.
  std::vector<int> producers() const;
  /// For each value, the nodes that load it.
  std::vector<std::vector<int>> readers() const;
  /// For each node, the length of the longest chain of nodes that a run has to finish before it.
  std::vector<int> depths() const;
  /// For each value, whether it is the same on every run at any size: a constant, or computed from
  /// constants alone.
  std::vector<bool> fixed_values() const;
};

}  // namespace pumice::ir
