// Small models written in C++, and their way to kernels.
#pragma once

#include <pumice/pumice.h>

#include <map>
#include <string>
#include <vector>

#include "base/sym.h"
#include "ir/graph.h"
#include "ops/model.h"
#include "passes/pipeline.h"
#include "support/random.h"
#include "target/target.h"

namespace pumice::test {

using Ints = std::vector<int64_t>;

/// Floats from -1 to 1 that fp16 holds exactly, so that rounding an operand hides no fault.
Array random_array(Random& random, const Shape& shape, DType dtype = DType::f32);

/// A model under construction. Tensors are known by their names.
class TestModel {
 public:
  using Attributes = std::map<std::string, ops::Attribute, std::less<>>;

  /// Inputs are named x0, x1, ... An extent is a constant or one size variable.
  std::string input(const Syms& shape, DType dtype = DType::f32);
  std::string constant(const Array& array);
  std::string weight(const Shape& shape) { return constant(random_array(random_, shape)); }
  std::string scalar(float value) { return constant(Array({}, std::vector{value})); }
  std::string integers(const Ints& values) { return constant(Array({std::ssize(values)}, values)); }
  /// A node of one output. Both are named after the type and a number, such as "Relu2".
  std::string op(const std::string& type, std::vector<std::string> inputs,
                 Attributes attributes = {});
  void output(const std::string& name) { model_.outputs.push_back({name}); }

  /// The size variables, and the values that the model is lowered with: near the least of each.
  const Syms& variables() const { return variables_; }
  const Sizes& sizes() const { return sizes_; }
  /// Random inputs of those sizes.
  std::vector<Array> example_inputs();

  Graph graph() const;
  ir::Graph lowered() const;
  /// After all passes: one node per kernel.
  ir::Graph optimized(const Target& target, const passes::Settings& settings = {}) const;

 private:
  ops::Model model_;
  std::vector<Syms> shapes_;
  Syms variables_;
  Sizes sizes_;
  Random random_{1};
};

/// The nodes that every run dispatches, as opposed to those that prepare weights.
std::vector<ir::Node> dispatched(const ir::Graph& graph);

/// `relu(x * weights + bias)`.
TestModel dense_layer(const Sym& rows, int64_t depth, int64_t columns);
/// `relu(conv(x) + bias + residual)`, with a padded 3x3 window.
TestModel residual_convolution(const Sym& batch, int64_t channels, int64_t filters, int64_t side);
/// A layer norm over the last axis, as older exporters write it.
TestModel spelled_out_layer_norm(const Sym& rows, int64_t width);
/// `softmax(q * transpose(k) * scale) * v`.
TestModel attention(int64_t heads, const Sym& length, int64_t width);

}  // namespace pumice::test
