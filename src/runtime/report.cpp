#include "runtime/report.h"

#include <algorithm>
#include <chrono>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/print.h"
#include "kernels/generate.h"

namespace pumice::runtime {
namespace {

double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

std::string kernel_name(const Program& program, size_t step) {
  return message("{}_{}", program.graph().nodes[program.steps()[step].node].kind, step);
}

TensorInfo tensor_info(const ir::Value& value, const Sizes& sizes) {
  return {value.type.dtype, ir::evaluate_shape(value.type.shape, sizes),
          to_string(value.type.layout), "buffer"};
}

KernelInfo kernel_info(const Program& program, size_t step, const Sizes& sizes) {
  const ir::Graph& graph = program.graph();
  const auto& [place, kernel] = program.steps()[step];
  const ir::Node& node = graph.nodes[place];
  const auto describe = [&](ir::ValueId id) { return tensor_info(graph.values[id], sizes); };
  return {kernel_name(program, step),        source_names(graph, node),
          to_string(kernel->family),         kernel->schedule,
          map_each(node.inputs(), describe), map_each(node.outputs(), describe)};
}

/// A copy that leaves each element at its logical place, so that only the layout changes.
bool is_relayout(const ir::Graph& graph, const ir::Node& node) {
  const ir::Store& store = node.stores[0];
  return node.kind == ir::Node::Kind::map && store.element.kind() == ir::Expr::Kind::load &&
         ir::index_syms(store.element.args()) == store.index &&
         graph.values[store.element.value()].type.layout != graph.values[store.value].type.layout;
}

/// The bytes that a kernel must move. One that picks from a table reads no more than it has points.
double traffic(const KernelInfo& kernel, double points) {
  double bytes = 0;
  for (const TensorInfo& tensor : concatenated(kernel.inputs, kernel.outputs)) {
    bytes += std::min(static_cast<double>(element_count(tensor.shape)), points) *
             static_cast<double>(size_of(tensor.dtype));
  }
  return bytes;
}

std::vector<std::vector<double>> sample_times(const Program& program, device::Timing timing,
                                              int runs) {
  require<InputError>(runs > 0, "the number of runs must be positive, not {}", runs);
  const auto recording = program.record_kernels(timing);
  std::vector<std::vector<double>> samples;
  for (int run = 0; run < runs; ++run) {
    recording->run();
    const std::vector<double> times = recording->times();
    samples.resize(times.size());
    for (size_t i = 0; i < times.size(); ++i) samples[i].push_back(times[i]);
  }
  return samples;
}

}  // namespace

Explanation explain(Engine& engine) {
  const Program& program = engine.last_program();
  Explanation result = {.dispatches = std::ssize(program.steps()),
                        .barriers = program.barriers(),
                        .pipelines = engine.pipelines(),
                        .weight_bytes = engine.weight_bytes(),
                        .activation_bytes = program.activations().total_bytes(),
                        .live_bytes = program.activations().live_bytes};
  for (size_t step = 0; step < program.steps().size(); ++step) {
    result.kernels.push_back(kernel_info(program, step, engine.last_sizes()));
    result.relayouts +=
        is_relayout(program.graph(), program.graph().nodes[program.steps()[step].node]) ? 1 : 0;
  }
  return result;
}

std::vector<KernelSource> kernel_sources(Engine& engine) {
  const Program& program = engine.last_program();
  std::vector<KernelSource> sources;
  for (const Program::Step& step : program.steps()) {
    const ir::Node& node = program.graph().nodes[step.node];
    const auto generated =
        kernels::generate({program.graph(), node, engine.device().target, program.sizes()});
    sources.push_back({kernel_name(program, sources.size()), to_string(program.graph(), node),
                       to_string(generated.kernel)});
  }
  return sources;
}

DeviceTime time_on_device(Engine& engine, int runs) {
  const Program& program = engine.last_program();
  const double gpu_ms = median(sample_times(program, device::Timing::whole, runs)[0]);
  const auto recording = program.record_kernels(device::Timing::none);
  std::vector<double> samples;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    recording->run();
    samples.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  return {median(samples), gpu_ms};
}

std::vector<KernelTime> profile(Engine& engine, int runs) {
  const Program& program = engine.last_program();
  std::vector<KernelTime> times;
  for (const std::vector<double>& samples : sample_times(program, device::Timing::each, runs)) {
    const ir::Node& node = program.graph().nodes[program.steps()[times.size()].node];
    const Shape extents =
        ir::evaluate_shape(extents_of(concatenated(node.axes, node.inner)), engine.last_sizes());
    const auto points = static_cast<double>(element_count(extents));
    const KernelInfo kernel = kernel_info(program, times.size(), engine.last_sizes());
    times.push_back({kernel, median(samples), traffic(kernel, points),
                     node.kind == ir::Node::Kind::contract ? 2 * points : 0});
  }
  return times;
}

}  // namespace pumice::runtime
