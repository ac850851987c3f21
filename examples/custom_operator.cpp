// An operator of one's own, made of the primitives map and reduce. It needs no kernel: it runs on
// every device, in every precision, and fuses with its neighbours as ONNX's operators do.
#include <pumice/pumice.h>

#include <cstdio>

namespace {

using pumice::Value;
using pumice::Values;

/// The Huber loss of each row: squared for errors within `delta`, and linear beyond.
Value huber_loss(pumice::Graph& graph, const Value& predicted, const Value& target, double delta) {
  const auto of_elements = [&](const Values& elements) -> Values {
    const Value error = abs(elements[0] - elements[1]);
    return {where(error <= delta, 0.5 * error * error, delta * (error - 0.5 * delta))};
  };
  return graph.reduce(of_elements, {predicted, target}, {.combine = "sum", .axes = {{-1}}});
}

void run() {
  pumice::Graph graph;
  const Value logits = graph.input("logits", {pumice::DType::f32, {"batch", 3}, "NC"});
  const Value target = graph.constant(pumice::Array({3}, std::vector{0.0F, 1.0F, 2.0F}), "C");
  graph.output("loss", huber_loss(graph, relu(logits), target, 1.0));
  std::puts(to_string(graph).c_str());

  pumice::Session session(graph);
  const pumice::Array rows({2, 3}, std::vector{-1.0F, 1.5F, 2.0F, 3.0F, 1.0F, 0.0F});
  const pumice::Array losses = session.run({{"logits", rows}})[0];
  for (const float loss : losses.values<float>()) std::printf("loss %g\n", loss);
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
