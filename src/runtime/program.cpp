#include "runtime/program.h"

#include <algorithm>
#include <cstring>

#include "base/background.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/transfers.h"
#include "device/hazards.h"
#include "runtime/dispatch.h"
#include "runtime/schedule.h"
#include "runtime/tuner.h"
#include "runtime/work.h"

namespace pumice::runtime {
namespace {

using device::Span;

/// For some conversations at once, or a caller's ring of frames.
constexpr size_t max_launches = 32;
constexpr int64_t word_bytes = 4;
/// A software driver compiles each kernel when it first runs it, for up to a second.
constexpr size_t kernels_in_a_first_submit = 4;

// In a Launch's key, for an edge with no backing. Serials are above both.
constexpr int64_t on_host = 0;
constexpr int64_t nowhere = -1;

Span slot_span(size_t slot) { return {nullptr, static_cast<int64_t>(slot), 1}; }

std::vector<int64_t> key_of(const Program::Edges& edges) {
  std::vector<int64_t> key(edges.size());
  for (size_t i = 0; i < key.size(); ++i)
    key[i] = edges[i].backing ? edges[i].backing->serial() : edges[i].host ? on_host : nowhere;
  return key;
}

/// Edges get their memory at a run, so this only plans it, for the error that a plan throws.
void require_room_for(const std::vector<Tenant>& edges, const Limits& limits) {
  std::vector<Request> requests;
  for (const Tenant& edge : edges) requests.push_back({edge.bytes, 0, 0});
  plan_in_order(requests, limits);
}

}  // namespace

Program::Program(ir::Graph graph, Syms sizes, const OpenDevice& device, KernelCache& kernels,
                 WeightStore& weights, bool tunes)
    : graph_(std::move(graph)), sizes_(std::move(sizes)), device_(device), kernels_(kernels) {
  const std::vector<bool> is_fixed = graph_.fixed_values();
  const Levels levels = schedule(graph_, is_fixed);
  std::vector<Job> jobs = share_device(graph_, levels, device_.target.compute_units);
  awaits_tuning_ = tunes && !Tuner(device_, kernels.disk(), graph_, sizes_).recall(jobs);
  std::vector<ir::ValueId> constants;
  for (const auto& [node, units, tile] : jobs) {
    if (graph_.nodes[node].checks_indices()) checking_nodes_.push_back(node);
    for (const ir::ValueId id : graph_.nodes[node].inputs()) {
      if (is_fixed[id]) constants.push_back(id);
    }
  }

  // Memory first: a model that cannot fit should not wait for the compiler to hear so.
  edges_ = map_each(concatenated(graph_.inputs, graph_.outputs),
                    [&](ir::ValueId id) { return tenant_for(graph_.values[id]); });
  for (Tenant& edge : edges_) edge.bytes = whole_granules(edge.bytes);
  require_room_for(edges_, device_.target.limits);
  place_activations(levels);
  Background<std::vector<const CompiledKernel*>> compiling(
      [&] { return kernels.get(graph_, jobs, sizes_); });
  auto [spans, owners] = weights.load(graph_, constants);
  weight_owners_ = std::move(owners);
  const std::vector<const CompiledKernel*> compiled = compiling.get();
  for (size_t i = 0; i < jobs.size(); ++i) steps_.push_back({jobs[i], compiled[i]});
  write_dispatches(std::move(spans));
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
}

std::optional<MemoryPlan::Place> Program::place_of(ir::ValueId id) const {
  if (!tenant_of_.contains(id)) return std::nullopt;
  return activations().places[tenant_of_.at(id)];
}

/// `spans` are those of the weights.
void Program::write_dispatches(std::map<ir::ValueId, Span> spans) {
  for (const auto& [id, tenant] : tenant_of_) spans[id] = activations_[tenant];
  size_t slot = 0;
  for (const ir::ValueId id : concatenated(graph_.inputs, graph_.outputs))
    spans[id] = slot_span(slot++);
  std::map<ir::ValueId, int> writers;
  for (const Step& step : steps_) {
    for (const ir::ValueId id : graph_.nodes[step.job.node].outputs()) ++writers[id];
  }
  Bindings bindings = {.value = [&](ir::ValueId id) { return spans.at(id); },
                       .sizes = slot_span(sizes_slot()),
                       .is_shared = [&](ir::ValueId id) { return writers[id] > 1; }};
  size_t checks = 0;
  for (const auto& [job, kernel] : steps_) {
    if (contains(checking_nodes_, job.node)) bindings.status = slot_span(status_slot(checks++));
    const ir::Node& node = graph_.nodes[job.node];
    device::Dispatch dispatch = make_dispatch(graph_, node, *kernel->pipeline, bindings);
    dispatch.load = load_of(node, device_.target);
    dispatches_.emplace_back(std::move(dispatch));
  }
  // The last phase is empty.
  barriers_ = std::max<int64_t>(std::ssize(device::find_phases(dispatches_)) - 2, 0);
}

std::vector<Staging::Slot> Program::slots_for(const Edges& edges, bool is_read_back) const {
  std::vector<Staging::Slot> slots;
  for (size_t i = 0; i < edges.size(); ++i) {
    const bool is_input = i < graph_.inputs.size();
    slots.push_back(
        {edges[i].backing ? 0 : edges_[i].bytes, is_input, !is_input && edges[i].host.has_value()});
  }
  slots.push_back({word_bytes * std::ssize(sizes_), true, false});
  slots.insert(slots.end(), checking_nodes_.size(), {word_bytes, true, is_read_back});
  return slots;
}

std::vector<device::Command> Program::bound(const std::function<Span(size_t)>& span_of) const {
  std::vector<device::Command> commands = dispatches_;
  for (device::Command& command : commands) {
    for (device::Argument& argument : std::get<device::Dispatch>(command).arguments) {
      if (argument.span.buffer == nullptr) argument.span = span_of(argument.span.offset);
    }
  }
  return commands;
}

std::vector<device::Command> Program::kernels_on(const Edges& edges, const Staging& staging) const {
  return bound([&](size_t slot) {
    if (slot >= edges.size() || !edges[slot].backing) return staging.on_device(slot);
    // A buffer with room to grow may be larger than a descriptor can reach.
    const Span& whole = edges[slot].backing->span();
    return whole.image != nullptr ? whole : whole.part(0, std::min(whole.size, edges_[slot].bytes));
  });
}

device::Submits Program::record(const Edges& edges, const Staging& staging,
                                double least_load) const {
  std::vector<device::Command> kernels = kernels_on(edges, staging);
  for (device::Command& kernel : kernels) {
    double& load = std::get<device::Dispatch>(kernel).load;
    load = std::max(load, least_load);
  }
  const auto writes_output = [&](const device::Argument& access) {
    return access.is_written && std::ranges::any_of(edges.outputs, [&](const Operand& output) {
             return output.backing && output.backing->span().buffer == access.span.buffer;
           });
  };
  return {*device_.device, staging.around(kernels), device::Timing::none, writes_output};
}

void Program::submit(Launch& launch, const Edges& edges) {
  if (!has_run_ && device_.target.is_software && is_interruptible() &&
      steps_.size() > kernels_in_a_first_submit) {
    record(edges, *launch.staging, 1.0 / kernels_in_a_first_submit)
        .run_watched(edges.before_writing);
  } else {
    launch.submits.run_watched(edges.before_writing);
  }
  has_run_ = true;
}

Program::Launch& Program::find_launch(const Edges& edges) {
  std::vector<int64_t> key = key_of(edges);
  if (const auto found = std::ranges::find(launches_, key, &Launch::key);
      found != launches_.end()) {
    launches_.splice(launches_.begin(), launches_, found);
    return launches_.front();
  }
  const std::vector<Staging::Slot> slots = slots_for(edges, true);
  const auto alike = std::ranges::find_if(
      launches_, [&](const Launch& launch) { return launch.staging->slots() == slots; });
  const std::shared_ptr<const Staging> staging =
      alike != launches_.end() ? alike->staging : std::make_shared<Staging>(device_, slots);
  device::Submits submits = record(edges, *staging);
  Budget::Charge charge = device_.budget ? device_.budget->charge(submits.bytes()) : nullptr;
  launches_.push_front({std::move(key), staging, std::move(submits), std::move(charge)});
  if (launches_.size() > max_launches) launches_.pop_back();
  return launches_.front();
}

void Program::fill(const Staging& staging, const Edges& edges, const Sizes& sizes) const {
  std::vector<Transfer> transfers;
  for (size_t i = 0; i < graph_.inputs.size(); ++i) {
    const std::optional<Array>& host = edges[i].host;
    if (host && host->nbytes() > 0)
      transfers = concatenated(std::move(transfers), staging.transfers_in(i, *host));
  }
  copy_all(transfers);
  for (size_t i = 0; i < sizes_.size(); ++i) {
    const auto size = static_cast<int32_t>(evaluate(sizes_[i], sizes));
    std::memcpy(staging.source(sizes_slot()) + i * word_bytes, &size, word_bytes);
  }
  for (size_t i = 0; i < checking_nodes_.size(); ++i)
    std::memset(staging.source(status_slot(i)), 0, word_bytes);
}

/// Replaying is harmless, since no run writes what it reads, and appending writes the same rows.
void Program::tune(const Edges& edges, const Sizes& sizes) {
  Launch& launch = find_launch(edges);
  fill(*launch.staging, edges, sizes);
  submit(launch, edges);
  std::vector<Job> jobs = map_each(steps_, [](const Step& step) { return step.job; });
  Tuner(device_, kernels_.disk(), graph_, sizes_).measure(jobs, kernels_on(edges, *launch.staging));
  const std::vector<const CompiledKernel*> compiled = kernels_.get(graph_, jobs, sizes_);
  for (size_t i = 0; i < jobs.size(); ++i) {
    steps_[i] = {jobs[i], compiled[i]};
    std::get<device::Dispatch>(dispatches_[i]).pipeline = compiled[i]->pipeline.get();
  }
  launches_.clear();
  awaits_tuning_ = false;
}

void Program::run(const Edges& edges, const Sizes& sizes) {
  if (awaits_tuning_) tune(edges, sizes);
  Launch& launch = find_launch(edges);
  const Staging& staging = *launch.staging;
  barriers_ = launch.submits.barriers();
  fill(staging, edges, sizes);

  submit(launch, edges);

  for (size_t i = 0; i < checking_nodes_.size(); ++i) {
    if (*staging.result(status_slot(i)) != std::byte{0})
      report_bad_index(graph_, graph_.nodes[checking_nodes_[i]]);
  }
  std::vector<Transfer> transfers;
  for (size_t i = graph_.inputs.size(); i < edges.size(); ++i) {
    std::optional<Array>& host = edges.outputs[i - edges.inputs.size()].host;
    if (host && host->nbytes() > 0)
      transfers = concatenated(std::move(transfers), staging.transfers_out(i, *host));
  }
  copy_all(transfers);
}

Prepared Program::prepare(const Edges& edges, const Sizes& sizes) const {
  const auto staging = std::make_shared<const Staging>(device_, slots_for(edges, false));
  fill(*staging, edges, sizes);
  Prepared prepared = {staging->around(kernels_on(edges, *staging)), {staging}};
  for (size_t i = 0; i < edges.size(); ++i) prepared.owners.push_back(edges[i].backing);
  return prepared;
}

std::shared_ptr<device::Recording> Program::record_kernels(device::Timing timing) const {
  require<InputError>(!launches_.empty(), "there is no run to replay: run the model first");
  const Launch& last = launches_.front();
  std::map<size_t, size_t> stand_ins;
  std::vector<Tenant> tenants;
  for (size_t i = 0; i < edges_.size(); ++i) {
    if (last.key[i] == on_host || last.key[i] == nowhere) continue;
    stand_ins.emplace(i, tenants.size());
    tenants.push_back(edges_[i]);
  }
  struct Replay {
    Arena zeros;
    std::unique_ptr<device::Recording> recording;
  };
  const auto replay = std::make_shared<Replay>(Replay{Arena::in_order(device_, tenants)});
  device_.device
      ->record(map_each(stand_ins,
                        [&](const auto& entry) -> device::Command {
                          return device::Clear{replay->zeros[entry.second]};
                        }))
      ->run();
  const auto span_of = [&](size_t slot) {
    return stand_ins.contains(slot) ? replay->zeros[stand_ins[slot]]
                                    : last.staging->on_device(slot);
  };
  replay->recording = std::make_unique<device::Submits>(*device_.device, bound(span_of), timing);
  return {replay, replay->recording.get()};
}

}  // namespace pumice::runtime
