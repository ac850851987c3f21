#include "runtime/program.h"

#include <algorithm>
#include <cstring>
#include <future>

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
  for (const auto& [node, units, tile] : jobs) {
    if (graph_.nodes[node].checks_indices()) checking_nodes_.push_back(node);
    for (const ir::ValueId id : graph_.nodes[node].inputs()) {
      if (is_fixed[id]) constants.push_back(id);
    }
  }

  // Memory first: a model that cannot fit should not wait for the compiler to hear so.
  place_edges();
  place_activations(levels);
  auto compiling =
      std::async(std::launch::async, [&] { return kernels.get(graph_, jobs, sizes_); });
  spans_.merge(weights.load(graph_, constants));
  const std::vector<const CompiledKernel*> compiled = compiling.get();
  for (size_t i = 0; i < jobs.size(); ++i) steps_.push_back({jobs[i], compiled[i]});
  record();
}

void Program::place_activations(const Levels& levels) {
  std::vector<Tenant> tenants;
  for (int level = 0; level < std::ssize(levels); ++level) {
    for (const int node : levels[level]) {
      const std::vector<ir::ValueId> outputs = graph_.nodes[node].outputs();
      for (const ir::ValueId id : outputs) {
        const ir::Value& value = graph_.values[id];
        if (value.role == ir::Value::Role::output) continue;
        if (!tenant_of_.emplace(id, tenants.size()).second) continue;
        tenants.push_back(tenant_for(value));
        tenants.back().first = level;
      }
      for (const ir::ValueId id : concatenated(graph_.nodes[node].inputs(), outputs)) {
        if (tenant_of_.contains(id)) tenants[tenant_of_[id]].last = level;
      }
    }
  }
  activations_ = Arena::by_lifetime(device_, tenants);
  for (const auto& [id, tenant] : tenant_of_) spans_[id] = activations_[tenant];
}

std::optional<MemoryPlan::Place> Program::place_of(ir::ValueId id) const {
  if (!tenant_of_.contains(id)) return std::nullopt;
  return activations().places[tenant_of_.at(id)];
}

void Program::place_edges() {
  const auto tenant_of = [&](ir::ValueId id) { return tenant_for(graph_.values[id]); };
  const std::vector<Tenant> in =
      concatenated(map_each(graph_.inputs, tenant_of), {{4 * std::ssize(sizes_)}});
  const std::vector<Tenant> statuses(checking_nodes_.size(), {4});
  const std::vector<Tenant> out = map_each(graph_.outputs, tenant_of);
  edges_ = Arena::in_order(device_, concatenated(concatenated(in, statuses), out));
  uploads_ = Arena::in_order(device_, concatenated(in, statuses), MemoryKind::upload);
  downloads_ = Arena::in_order(device_, concatenated(statuses, out), MemoryKind::download);

  for (size_t i = 0; i < graph_.inputs.size(); ++i) spans_[graph_.inputs[i]] = edges_[i];
  for (size_t i = 0; i < out.size(); ++i)
    spans_[graph_.outputs[i]] = edges_[in.size() + statuses.size() + i];
  for (size_t i = 0; i < statuses.size(); ++i) std::memset(uploads_[in.size() + i].host(), 0, 4);
}

void Program::record() {
  const size_t first_status = graph_.inputs.size() + 1;
  size_t next_status = first_status;
  std::map<ir::ValueId, int> writers;
  for (const Step& step : steps_) {
    for (const ir::ValueId id : graph_.nodes[step.job.node].outputs()) ++writers[id];
  }
  for (const auto& [job, kernel] : steps_) {
    const ir::Node& n = graph_.nodes[job.node];
    const Bindings bindings = {[&](ir::ValueId id) { return spans_.at(id); },
                               edges_[graph_.inputs.size()],
                               n.checks_indices() ? edges_[next_status++] : Span(),
                               [&](ir::ValueId id) { return writers[id] > 1; }};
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
