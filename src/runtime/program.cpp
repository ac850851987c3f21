#include "runtime/program.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/lists.h"
#include "runtime/dispatch.h"
#include "runtime/schedule.h"

namespace pumice::runtime {
namespace {

using device::MemoryKind;
using device::Span;

/// Appends a copy, or extends the last one if this continues it on both sides.
void add_copy(std::vector<device::Command>& commands, const Span& from, const Span& to,
              int64_t alignment) {
  auto* last = commands.empty() ? nullptr : std::get_if<device::Copy>(&commands.back());
  if (last != nullptr && last->from.buffer == from.buffer && last->to.buffer == to.buffer) {
    const int64_t distance = from.offset - last->from.offset;
    if (distance == to.offset - last->to.offset && distance > 0 &&
        distance < last->from.size + alignment) {
      last->from.size = last->to.size = distance + from.size;
      return;
    }
  }
  commands.emplace_back(device::Copy{from, to});
}

}  // namespace

Program::Program(ir::Graph graph, Syms sizes, const OpenDevice& device, KernelCache& kernels,
                 WeightStore& weights)
    : graph_(std::move(graph)), sizes_(std::move(sizes)), device_(device) {
  const std::vector<bool> is_fixed = graph_.fixed_values();
  const Levels levels = schedule(graph_, is_fixed);
  const std::vector<Job> jobs = share_device(graph_, levels, device_.target.compute_units);
  std::vector<ir::ValueId> constants;
  for (const auto& [node, units] : jobs) {
    if (graph_.nodes[node].checks_indices()) checking_nodes_.push_back(node);
    for (const ir::ValueId id : graph_.nodes[node].inputs()) {
      if (is_fixed[id]) constants.push_back(id);
    }
  }

  // Memory first: a model that cannot fit should not wait for the compiler to hear so.
  place_edges();
  place_activations(levels);
  spans_.merge(weights.load(graph_, constants));
  const std::vector<const CompiledKernel*> compiled = kernels.get(graph_, jobs, sizes_);
  for (size_t i = 0; i < jobs.size(); ++i) steps_.push_back({jobs[i], compiled[i]});
  record();
}

void Program::place_activations(const Levels& levels) {
  std::map<ir::ValueId, size_t> request_of;
  std::vector<Request> requests;
  for (int level = 0; level < std::ssize(levels); ++level) {
    for (const int node : levels[level]) {
      for (const ir::ValueId id : graph_.nodes[node].inputs()) {
        if (request_of.contains(id)) requests[request_of[id]].last = level;
      }
      for (const ir::ValueId id : graph_.nodes[node].outputs()) {
        if (graph_.values[id].role == ir::Value::Role::output) continue;
        request_of[id] = requests.size();
        requests.push_back({graph_.values[id].capacity_bytes(), level, level});
      }
    }
  }
  activations_ =
      Arena(*device_.device, plan_memory(requests, device_.target.limits), MemoryKind::device);
  for (const auto& [id, request] : request_of) spans_[id] = activations_[request];
}

void Program::place_edges() {
  const Limits& limits = device_.target.limits;
  const auto bytes_of = [&](ir::ValueId id) { return graph_.values[id].capacity_bytes(); };
  const std::vector<int64_t> in =
      concatenated(map_each(graph_.inputs, bytes_of), {4 * std::ssize(sizes_)});
  const std::vector<int64_t> statuses(checking_nodes_.size(), 4);
  const std::vector<int64_t> out = map_each(graph_.outputs, bytes_of);
  edges_ =
      Arena(*device_.device, plan_in_order(concatenated(concatenated(in, statuses), out), limits),
            MemoryKind::device);
  uploads_ =
      Arena(*device_.device, plan_in_order(concatenated(in, statuses), limits), MemoryKind::upload);
  downloads_ = Arena(*device_.device, plan_in_order(concatenated(statuses, out), limits),
                     MemoryKind::download);

  for (size_t i = 0; i < graph_.inputs.size(); ++i) spans_[graph_.inputs[i]] = edges_[i];
  for (size_t i = 0; i < out.size(); ++i)
    spans_[graph_.outputs[i]] = edges_[in.size() + statuses.size() + i];
  for (size_t i = 0; i < statuses.size(); ++i) std::memset(uploads_[in.size() + i].host(), 0, 4);
}

void Program::record() {
  const size_t first_status = graph_.inputs.size() + 1;
  size_t next_status = first_status;
  for (const auto& [job, kernel] : steps_) {
    const ir::Node& n = graph_.nodes[job.node];
    const Bindings bindings = {[&](ir::ValueId id) { return spans_.at(id); },
                               edges_[graph_.inputs.size()],
                               n.checks_indices() ? edges_[next_status++] : Span()};
    dispatches_.emplace_back(make_dispatch(graph_, n, *kernel->pipeline, bindings));
  }

  const int64_t alignment = device_.target.limits.buffer_alignment;
  std::vector<device::Command> commands;
  for (size_t i = 0; i < uploads_.plan().places.size(); ++i)
    add_copy(commands, uploads_[i], edges_[i], alignment);
  commands = concatenated(std::move(commands), dispatches_);
  for (size_t i = 0; i < downloads_.plan().places.size(); ++i)
    add_copy(commands, edges_[first_status + i], downloads_[i], alignment);
  recording_ = device_.device->record(commands);
}

std::vector<Array> Program::run(std::span<const Array> inputs, const Sizes& sizes) {
  for (size_t i = 0; i < inputs.size(); ++i)
    std::copy_n(inputs[i].data(), inputs[i].nbytes(), uploads_[i].host());
  for (size_t i = 0; i < sizes_.size(); ++i) {
    const auto size = static_cast<int32_t>(evaluate(sizes_[i], sizes));
    std::memcpy(uploads_[inputs.size()].host() + i * sizeof(size), &size, sizeof(size));
  }

  recording_->run();

  size_t next = 0;
  for (const int node : checking_nodes_) {
    if (*downloads_[next++].host() != std::byte{0}) report_bad_index(graph_, graph_.nodes[node]);
  }
  return map_each(graph_.outputs, [&](ir::ValueId id) {
    const ir::Type& type = graph_.values[id].type;
    Array output(type.dtype, ir::evaluate_shape(type.shape, sizes));
    std::copy_n(downloads_[next++].host(), output.nbytes(), output.mutable_data());
    return output;
  });
}

std::unique_ptr<device::Recording> Program::record_kernels(device::Timing timing) const {
  return device_.device->record(dispatches_, timing);
}

}  // namespace pumice::runtime
