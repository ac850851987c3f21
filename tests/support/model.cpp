#include "support/model.h"

#include "api/graph_access.h"
#include "base/lists.h"
#include "base/scalar.h"
#include "base/text.h"
#include "ops/lower.h"

namespace pumice::test {

Array random_array(Random& random, const Shape& shape, DType dtype) {
  Array array(dtype, shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    const double value = static_cast<double>(random.between(-64, 64)) / 64;
    write_element(array, i, convert(Scalar::from_real(value), DType::f64, dtype));
  }
  return array;
}

std::string TestModel::input(const Syms& shape, DType dtype) {
  const auto declare = [&](const Sym& extent) {
    if (extent.is_constant()) return Dimension{extent.constant()};
    add_unique(variables_, extent);
    sizes_[extent.atom()->name] = extent.range().lo + 1;
    return Dimension{.name = extent.atom()->name};
  };
  model_.inputs.push_back({message("x{}", shapes_.size()), dtype, map_each(shape, declare)});
  shapes_.push_back(shape);
  return model_.inputs.back().name;
}

std::string TestModel::constant(const Array& array) {
  std::string name = message("w{}", model_.initializers.size());
  model_.initializers.emplace(name, array);
  return name;
}

std::string TestModel::op(const std::string& type, std::vector<std::string> inputs,
                          Attributes attributes) {
  std::string name = message("{}{}", type, model_.operations.size());
  model_.operations.push_back({.type = type,
                               .name = name,
                               .inputs = std::move(inputs),
                               .outputs = {name},
                               .attributes = std::move(attributes)});
  return name;
}

std::vector<Array> TestModel::example_inputs() {
  std::vector<Array> inputs;
  inputs.reserve(shapes_.size());
  for (size_t i = 0; i < shapes_.size(); ++i) {
    const Shape shape = ir::evaluate_shape(shapes_[i], sizes_);
    inputs.push_back(random_array(random_, shape, model_.inputs[i].dtype.value()));
  }
  return inputs;
}

Graph TestModel::graph() const { return GraphAccess::wrap(model_); }

ir::Graph TestModel::lowered() const {
  return ops::lower(model_, {.shapes = shapes_, .sizes = sizes_}).graph;
}

ir::Graph TestModel::optimized(const Target& target, const passes::Settings& settings) const {
  ir::Graph graph = lowered();
  passes::optimize(graph, target, settings);
  return graph;
}

std::vector<ir::Node> dispatched(const ir::Graph& graph) {
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::vector<ir::Node> nodes = graph.nodes;
  std::erase_if(nodes, [&](const ir::Node& node) { return is_fixed[node.stores[0].value]; });
  return nodes;
}

TestModel dense_layer(const Sym& rows, int64_t depth, int64_t columns) {
  TestModel m;
  const auto y =
      m.op("Gemm", {m.input({rows, depth}), m.weight({depth, columns}), m.weight({columns})});
  m.output(m.op("Relu", {y}));
  return m;
}

TestModel residual_convolution(const Sym& batch, int64_t channels, int64_t filters, int64_t side) {
  TestModel m;
  const auto x = m.input({batch, channels, side, side});
  const auto y = m.op("Conv", {x, m.weight({filters, channels, 3, 3}), m.weight({filters})},
                      {{"pads", Ints{1, 1, 1, 1}}});
  m.output(m.op("Relu", {m.op("Add", {y, m.input({batch, filters, side, side})})}));
  return m;
}

TestModel spelled_out_layer_norm(const Sym& rows, int64_t width) {
  TestModel m;
  const auto x = m.input({rows, width});
  const auto last = m.integers({-1});
  const auto centred = m.op("Sub", {x, m.op("ReduceMean", {x, last})});
  const auto variance = m.op("ReduceMean", {m.op("Pow", {centred, m.scalar(2)}), last});
  const auto y = m.op("Div", {centred, m.op("Sqrt", {m.op("Add", {variance, m.scalar(1e-5F)})})});
  m.output(m.op("Add", {m.op("Mul", {y, m.weight({width})}), m.weight({width})}));
  return m;
}

TestModel attention(int64_t heads, const Sym& length, int64_t width) {
  TestModel m;
  const Syms shape = {heads, length, width};
  const auto q = m.input(shape);
  const auto keys = m.op("Transpose", {m.input(shape)}, {{"perm", Ints{0, 2, 1}}});
  const auto scores = m.op("Mul", {m.op("MatMul", {q, keys}), m.scalar(0.125F)});
  m.output(m.op("MatMul", {m.op("Softmax", {scores}), m.input(shape)}));
  return m;
}

}  // namespace pumice::test
