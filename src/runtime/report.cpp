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

/// `number` counts the kernels of the whole run.
std::string kernel_name(const ir::Node& node, size_t number) {
  return message("{}_{}", node.kind, number);
}

TensorInfo tensor_info(const ir::Value& value, const Sizes& sizes) {
  return {value.type.dtype, ir::evaluate_shape(value.type.shape, sizes),
          to_string(value.type.layout), "buffer"};
}

KernelInfo kernel_info(const Engine::Use& use, const Program::Step& step, size_t number) {
  const ir::Graph& graph = use.program->graph();
  const auto& [job, kernel] = step;
  const ir::Node& node = graph.nodes[job.node];
  const auto describe = [&](ir::ValueId id) { return tensor_info(graph.values[id], use.sizes); };
  return {kernel_name(node, number),         source_names(graph, node),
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

double resident_time(const Program& program, int runs) {
  const auto recording = program.record_kernels(device::Timing::none);
  std::vector<double> samples;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    recording->run();
    samples.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  return median(samples);
}

}  // namespace

Explanation explain(Engine& engine) {
  Explanation result = {.pipelines = engine.pipelines(), .weight_bytes = engine.weight_bytes()};
  for (const Engine::Use& use : engine.last_run()) {
    const Program& program = *use.program;
    result.dispatches += use.times * std::ssize(program.steps());
    result.barriers += use.times * program.barriers();
    result.activation_bytes += program.activations().total_bytes();
    result.live_bytes = std::max(result.live_bytes, program.activations().live_bytes);
    for (const Program::Step& step : program.steps()) {
      result.kernels.push_back(kernel_info(use, step, result.kernels.size()));
      result.relayouts +=
          is_relayout(program.graph(), program.graph().nodes[step.job.node]) ? use.times : 0;
    }
  }
  return result;
}

std::vector<KernelSource> kernel_sources(Engine& engine) {
  std::vector<KernelSource> sources;
  for (const Engine::Use& use : engine.last_run()) {
    const Program& program = *use.program;
    for (const Program::Step& step : program.steps()) {
      const ir::Node& node = program.graph().nodes[step.job.node];
      const auto generated =
          generate(program.graph(), step.job, engine.device().target, program.sizes());
      sources.push_back({kernel_name(node, sources.size()), to_string(program.graph(), node),
                         to_string(generated.kernel)});
    }
  }
  return sources;
}

DeviceTime time_on_device(Engine& engine, int runs) {
  DeviceTime total;
  for (const Engine::Use& use : engine.last_run()) {
    const auto times = static_cast<double>(use.times);
    total.gpu_ms += times * median(sample_times(*use.program, device::Timing::whole, runs)[0]);
    total.resident_ms += times * resident_time(*use.program, runs);
  }
  return total;
}

std::vector<KernelTime> profile(Engine& engine, int runs) {
  std::vector<KernelTime> times;
  for (const Engine::Use& use : engine.last_run()) {
    const Program& program = *use.program;
    const auto samples = sample_times(program, device::Timing::each, runs);
    for (size_t i = 0; i < samples.size(); ++i) {
      const ir::Node& node = program.graph().nodes[program.steps()[i].job.node];
      const Shape extents =
          ir::evaluate_shape(extents_of(concatenated(node.axes, node.inner)), use.sizes);
      const auto points = static_cast<double>(element_count(extents));
      const KernelInfo kernel = kernel_info(use, program.steps()[i], times.size());
      times.push_back({kernel, median(samples[i]), traffic(kernel, points),
                       node.kind == ir::Node::Kind::contract ? 2 * points : 0});
    }
  }
  return times;
}

}  // namespace pumice::runtime
