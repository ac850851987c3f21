#include "runtime/report.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/notation.h"
#include "ir/print.h"
#include "kernels/generate.h"
#include "kernels/requirements.h"
#include "runtime/job_writer.h"
#include "runtime/median.h"
#include "runtime/schedule.h"
#include "runtime/work.h"

namespace pumice::runtime {
namespace {

/// `number` counts the kernels of the whole run.
std::string kernel_name(const ir::Node& node, size_t number) {
  return message("{}_{}", node.kind, number);
}

/// Where a Program's numbers start, since those of a run count on through its segments.
struct Origin {
  size_t kernel = 0;
  int64_t tensor = 0;
  int64_t level = 0;
  int64_t offset = 0;
};

std::string role_name(const ir::Value& value, bool is_fixed) {
  if (value.role == ir::Value::Role::input) return "input";
  if (value.role == ir::Value::Role::output) return "output";
  return is_fixed ? "weight" : "intermediate";
}

/// In the order of the Program's steps.
std::vector<KernelInfo> describe_kernels(const Engine::Use& use, const Origin& origin) {
  const ir::Graph& graph = use.program->graph();
  const std::vector<bool> is_fixed = graph.fixed_values();
  const auto describe = [&](ir::ValueId id) {
    const ir::Value& value = graph.values[id];
    return TensorInfo{.dtype = value.type.dtype,
                      .shape = ir::evaluate_shape(value.type.shape, use.sizes),
                      .axes = ir::axis_letters(value.type),
                      .layout = ir::layout_string(value.type),
                      .storage = to_string(value.type.storage),
                      .id = origin.tensor + id,
                      .name = value.name,
                      .role = role_name(value, is_fixed[id]),
                      .kept_because = value.kept_because};
  };
  std::vector<int64_t> level_of(graph.nodes.size());
  const Levels levels = schedule(graph, is_fixed);
  for (int64_t level = 0; level < std::ssize(levels); ++level) {
    for (const int node : levels[level]) level_of[node] = origin.level + level;
  }
  size_t number = origin.kernel;
  return map_each(use.program->steps(), [&](const Program::Step& step) {
    const ir::Node& node = graph.nodes[step.job.node];
    return KernelInfo{.name = kernel_name(node, number++),
                      .nodes = source_names(graph, node),
                      .variant = to_string(step.kernel->family),
                      .schedule = step.kernel->schedule,
                      .inputs = map_each(node.inputs(), describe),
                      .outputs = map_each(node.outputs(), describe),
                      .level = level_of[step.job.node]};
  });
}

/// The plan's blocks are laid end to end.
std::vector<MemoryUse> describe_memory(const Program& program, std::span<const KernelInfo> kernels,
                                       const Origin& origin) {
  const std::vector<int64_t>& blocks = program.activations().block_bytes;
  std::map<int64_t, MemoryUse> uses;
  for (const KernelInfo& kernel : kernels) {
    for (const TensorInfo& tensor : concatenated(kernel.inputs, kernel.outputs)) {
      const auto place = program.place_of(static_cast<ir::ValueId>(tensor.id - origin.tensor));
      if (!place) continue;
      const int64_t block_start = std::reduce(blocks.data(), blocks.data() + place->block);
      const MemoryUse first = {tensor.id, origin.offset + block_start + place->offset, place->bytes,
                               kernel.level};
      uses.try_emplace(tensor.id, first).first->second.last_level = kernel.level;
    }
  }
  return map_each(uses, [](const auto& entry) { return entry.second; });
}

/// A copy that leaves each element at its logical place, so that only its format changes.
bool is_relayout(const ir::Graph& graph, const ir::Node& node) {
  if (!kernels::is_conversion(graph, node)) return false;
  const ir::Type& from = graph.values[node.stores[0].element.value()].type;
  const ir::Type& to = graph.values[node.stores[0].value].type;
  return from.layout != to.layout || from.storage != to.storage;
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

double points_of(const ir::Axes& axes, const Sizes& sizes) {
  double points = 1;
  for (const int64_t extent : ir::evaluate_shape(extents_of(axes), sizes)) {
    points *= static_cast<double>(extent);
  }
  return points;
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
  Origin origin;
  for (const Engine::Use& use : engine.last_run()) {
    const Program& program = *use.program;
    result.dispatches += use.times * std::ssize(program.steps());
    result.barriers += use.times * program.barriers();
    result.activation_bytes += program.activations().total_bytes();
    result.live_bytes = std::max(result.live_bytes, program.activations().live_bytes);
    for (const Program::Step& step : program.steps()) {
      result.relayouts +=
          is_relayout(program.graph(), program.graph().nodes[step.job.node]) ? use.times : 0;
    }
    const std::vector<KernelInfo> kernels = describe_kernels(use, origin);
    result.memory =
        concatenated(std::move(result.memory), describe_memory(program, kernels, origin));
    result.kernels = concatenated(std::move(result.kernels), kernels);
    origin = {result.kernels.size(), origin.tensor + std::ssize(program.graph().values),
              kernels.empty() ? origin.level : kernels.back().level + 1, result.activation_bytes};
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
          JobWriter(program.graph(), step.job, engine.device().target, program.sizes()).generate();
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
    const std::vector<KernelInfo> kernels = describe_kernels(use, {.kernel = times.size()});
    for (size_t i = 0; i < samples.size(); ++i) {
      const ir::Node& node = program.graph().nodes[program.steps()[i].job.node];
      const auto count = [&](const ir::Axes& axes) { return points_of(axes, use.sizes); };
      const double points = count(concatenated(node.axes, node.inner));
      times.push_back(
          {kernels[i], median(samples[i]), traffic(kernels[i], points), flops_of(node, count)});
    }
  }
  return times;
}

}  // namespace pumice::runtime
