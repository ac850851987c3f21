#include "runtime/weights.h"

#include <algorithm>
#include <set>

#include "base/interruption.h"
#include "base/lists.h"
#include "base/mapped_file.h"
#include "base/transfers.h"
#include "device/submits.h"
#include "runtime/dispatch.h"
#include "runtime/work.h"

namespace pumice::runtime {
namespace {

using device::MemoryKind;
using device::Span;
using Role = ir::Value::Role;

/// Constants up to this size are known by their contents: folding makes them anew for each graph.
constexpr size_t max_hashed_bytes = size_t{1} << 16U;
/// Of the staging buffer, and of the unpacked weights on the device at one time.
constexpr int64_t batch_bytes = int64_t{16} << 20U;

/// A batch may run over by one weight, and the staging buffer comes on top.
int64_t batch_bytes_for(const OpenDevice& device) {
  constexpr int64_t least = 4096;
  return device.budget ? std::clamp(device.budget->room() / 4, least, batch_bytes) : batch_bytes;
}

Fingerprint identify(const Array& data) {
  Fingerprint identity = Fingerprint::of(data.dtype(), data.shape());
  if (data.nbytes() > max_hashed_bytes)
    return Fingerprint::of(identity, reinterpret_cast<uintptr_t>(data.data()));
  identity.add(std::span(data.data(), data.nbytes()));
  return identity;
}

/// What each fixed value is, independent of the graph that it is in.
std::vector<Fingerprint> identify_values(const ir::Graph& graph,
                                         const std::vector<bool>& is_fixed) {
  std::vector<Fingerprint> identities(graph.values.size());
  for (const ir::Node& node : graph.nodes) {
    Fingerprint inputs;
    for (const ir::ValueId id : node.inputs()) {
      if (graph.values[id].role == Role::constant) identities[id] = identify(graph.values[id].data);
      inputs.add(identities[id]);
    }
    if (!is_fixed[node.stores[0].value]) continue;
    for (size_t i = 0; i < node.stores.size(); ++i) {
      identities[node.stores[i].value] =
          Fingerprint::of(kernels::kernel_key(graph, node), inputs, i);
    }
  }
  return identities;
}

/// Copies arrays to the device through a staging buffer of bounded size.
class Uploader {
 public:
  Uploader(device::Device& device, int64_t bytes)
      : device_(device),
        size_(std::clamp<int64_t>(bytes, 1, batch_bytes)),
        staging_(device.allocate(size_, MemoryKind::upload)) {}

  /// The array must live until the next flush.
  void add(const Array& array, const Span& to) {
    const auto total = static_cast<int64_t>(array.nbytes());
    for (int64_t done = 0; done < total;) {
      if (used_ == size_) flush();
      const Span piece = {staging_.get(), used_, std::min(total - done, size_ - used_)};
      transfers_.push_back({piece.host(), array.data() + done, static_cast<size_t>(piece.size)});
      copies_.emplace_back(device::Copy{piece, to.part(done, piece.size)});
      used_ += piece.size;
      done += piece.size;
    }
  }

  /// Runs the copies so far, and then `after`.
  void flush(const std::vector<device::Command>& after = {}) {
    check_interruption();
    copy_all(transfers_);
    for (const auto& [to, from, bytes] : std::exchange(transfers_, {}))
      release_pages({from, bytes});
    device::Submits(device_, concatenated(std::exchange(copies_, {}), after)).run();
    used_ = 0;
  }

 private:
  device::Device& device_;
  int64_t size_;
  std::unique_ptr<device::Buffer> staging_;
  int64_t used_ = 0;
  std::vector<Transfer> transfers_;
  std::vector<device::Command> copies_;
};

/// Some values to fill, and all that they are computed from.
struct Batch {
  std::set<int> nodes;
  std::set<ir::ValueId> values;
  int64_t bytes = 0;
};

class Loader {
 public:
  /// Fills the `targets`.
  Loader(const ir::Graph& graph, const OpenDevice& device, std::map<ir::ValueId, Span> targets)
      : graph_(graph),
        device_(device),
        targets_(std::move(targets)),
        producers_(graph.producers()) {}

  void run(KernelCache& cache) {
    const int64_t most = batch_bytes_for(device_);
    std::vector<Batch> batches(1);
    for (const auto& [id, span] : targets_) {
      if (batches.back().bytes >= most) batches.emplace_back();
      include(id, batches.back());
    }
    std::vector<Job> jobs;
    int64_t bytes = 0;
    for (const Batch& batch : batches) {
      for (const int node : batch.nodes) jobs.push_back({node, device_.target.compute_units});
      bytes += batch.bytes;
    }
    const std::vector<const CompiledKernel*> compiled = cache.get(graph_, jobs, {});
    for (size_t i = 0; i < jobs.size(); ++i) pipelines_[jobs[i].node] = compiled[i]->pipeline.get();
    Uploader uploader(*device_.device, std::min(bytes, most));
    for (const Batch& batch : batches) fill(batch, uploader);
  }

 private:
  void include(ir::ValueId root, Batch& batch) const {
    for (std::vector<ir::ValueId> stack = {root}; !stack.empty();) {
      const ir::ValueId id = stack.back();
      stack.pop_back();
      if (!batch.values.insert(id).second) continue;
      const int node = producers_[id];
      if (node < 0 || !targets_.contains(id)) batch.bytes += graph_.values[id].capacity_bytes();
      if (node < 0 || !batch.nodes.insert(node).second) continue;
      stack = concatenated(std::move(stack),
                           concatenated(graph_.nodes[node].inputs(), graph_.nodes[node].outputs()));
    }
  }

  void fill(const Batch& batch, Uploader& uploader) {
    constexpr int64_t status_bytes = 16;
    std::map<ir::ValueId, size_t> temporaries;
    std::vector<Tenant> tenants = {{status_bytes}};
    for (const ir::ValueId id : batch.values) {
      if (targets_.contains(id)) continue;
      temporaries.emplace(id, tenants.size());
      tenants.push_back(tenant_for(graph_.values[id]));
    }
    const Arena scratch = Arena::in_order(device_, tenants);
    const auto span_of = [&](ir::ValueId id) {
      return targets_.contains(id) ? targets_.at(id) : scratch[temporaries.at(id)];
    };
    const Bindings bindings = {span_of, {}, scratch[0]};

    const Array no_fault(DType::u8, {status_bytes});
    uploader.add(no_fault, bindings.status);
    for (const ir::ValueId id : batch.values) {
      if (producers_[id] < 0) uploader.add(graph_.values[id].data, span_of(id));
    }
    std::vector<device::Command> commands;
    for (const int node : batch.nodes) {
      const ir::Node& n = graph_.nodes[node];
      device::Dispatch dispatch = make_dispatch(graph_, n, *pipelines_.at(node), bindings);
      dispatch.load = load_of(n, device_.target);
      commands.emplace_back(std::move(dispatch));
      if (!n.checks_indices()) continue;
      const auto status = device_.device->allocate(status_bytes, MemoryKind::download);
      commands.emplace_back(device::Copy{bindings.status, {status.get(), 0, status_bytes}});
      uploader.flush(std::exchange(commands, {}));
      if (*status->host() != std::byte{0}) report_bad_index(graph_, n);
    }
    uploader.flush(commands);
  }

  const ir::Graph& graph_;
  const OpenDevice& device_;
  std::map<ir::ValueId, Span> targets_;
  std::vector<int> producers_;
  std::map<int, const device::Pipeline*> pipelines_;
};

}  // namespace

std::shared_ptr<const WeightStore::Shelf> WeightStore::add(
    const ir::Graph& graph, const std::map<Fingerprint, ir::ValueId>& values) {
  const auto tenants =
      map_each(values, [&](const auto& entry) { return tenant_for(graph.values[entry.second]); });
  const auto shelf = std::make_shared<Shelf>(Shelf{Arena::in_order(device_, tenants)});
  std::map<ir::ValueId, Span> targets;
  for (const auto& [identity, id] : values) targets.emplace(id, shelf->arena[targets.size()]);
  Loader(graph, device_, targets).run(kernels_);

  for (const ir::Value& value : graph.values) {
    if (value.data.nbytes() > max_hashed_bytes) shelf->pinned.push_back(value.data);
  }
  for (const auto& [identity, id] : values) stored_[identity] = {targets.at(id), shelf};
  shelves_.push_back(shelf);
  if (!first_) first_ = shelf;
  return shelf;
}

WeightStore::Lease WeightStore::load(const ir::Graph& graph,
                                     const std::vector<ir::ValueId>& wanted) {
  if (std::erase_if(shelves_, [](const auto& shelf) { return shelf.expired(); }) > 0)
    std::erase_if(stored_, [](const auto& entry) { return entry.second.shelf.expired(); });
  const std::vector<Fingerprint> identities = identify_values(graph, graph.fixed_values());
  Lease lease;
  std::map<Fingerprint, ir::ValueId> missing;
  for (const ir::ValueId id : wanted) {
    const auto found = stored_.find(identities[id]);
    if (auto shelf = found == stored_.end() ? nullptr : found->second.shelf.lock()) {
      lease.owners.insert(std::move(shelf));
    } else {
      missing.emplace(identities[id], id);
    }
  }
  if (!missing.empty()) lease.owners.insert(add(graph, missing));
  for (const ir::ValueId id : wanted) lease.spans.emplace(id, stored_.at(identities[id]).span);
  return lease;
}

int64_t WeightStore::bytes() const {
  int64_t total = 0;
  for (const auto& known : shelves_) {
    if (const auto shelf = known.lock()) total += shelf->arena.plan().total_bytes();
  }
  return total;
}

}  // namespace pumice::runtime
