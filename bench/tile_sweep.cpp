// Times the candidate tiles of every distinct contraction in some models, as a
// table to fit the cost model of kernels/tile_cost.cpp to.
//
//   tile_sweep fp16|fp32 TILES_PER_KERNEL MODEL.onnx... > tiles.csv
//
// A dynamic dimension counts as 32 if it is named "batch", and else as 128.
//
// Each kernel is timed in its place in the model. Repeated alone, it would find its code and its
// weights in caches that they have left by the time a real run comes back to them.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <iostream>
#include <map>
#include <random>

#include "api/graph_access.h"
#include "base/integers.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "ir/print.h"
#include "kernels/attention.h"
#include "kernels/generate.h"
#include "kernels/tile_cost.h"
#include "ops/lower.h"
#include "passes/pipeline.h"
#include "runtime/devices.h"
#include "runtime/dispatch.h"

namespace pumice {
namespace {

constexpr int64_t pool_bytes = int64_t{768} << 20U;

/// Memory full of numbers that are small both as fp16 and as fp32. Zeros would run too fast.
std::unique_ptr<device::Buffer> random_pool(device::Device& device, std::minstd_rand& random) {
  const auto staging = device.allocate(pool_bytes, device::MemoryKind::upload);
  for (int64_t at = 0; at < pool_bytes; at += 4) {
    const uint32_t word = (random() & 0x83ff83ffU) | 0x24002400U;
    std::memcpy(staging->host() + at, &word, 4);
  }
  auto pool = device.allocate(pool_bytes, device::MemoryKind::device);
  const device::Command fill =
      device::Copy{{staging.get(), 0, pool_bytes}, {pool.get(), 0, pool_bytes}};
  device.record({&fill, 1})->run();
  return pool;
}

ir::Graph compile(const std::string& path, const Target& target, bool fp16) {
  const Graph model = load_onnx(path);
  ops::Example example;
  for (const Port& port : model.inputs()) {
    example.shapes.push_back(map_each(port.shape.value(), [](const Dimension& d) {
      return Sym(d.size.value_or(d.name == "batch" ? 32 : 128));
    }));
  }
  ir::Graph graph = ops::lower(*GraphAccess::model(model), example).graph;
  passes::optimize(graph, target, {.fp16 = fp16});
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::erase_if(graph.nodes, [&](const ir::Node& node) {
    return is_fixed[node.stores[0].value] || node.checks_indices();
  });
  return graph;
}

/// One distinct kernel with one tile.
struct Trial {
  const ir::Node* node;
  std::optional<kernels::Tile> tile;
  std::unique_ptr<device::Pipeline> pipeline;
  std::vector<double> microseconds;
};

class Sweep {
 public:
  Sweep(bool fp16, size_t count) : fp16_(fp16), count_(count) {}

  void run(const std::string& path) {
    graph_ = compile(path, gpu_.target, fp16_);
    trials_.clear();
    std::map<Fingerprint, std::vector<size_t>> trials_of_kernel;
    const auto choices = map_each(graph_.nodes, [&](const ir::Node& node) {
      std::vector<size_t>& own = trials_of_kernel[kernels::kernel_key(graph_, node)];
      return own.empty() ? own = add_trials(node) : own;
    });
    parallel_for(trials_.size(), [&](size_t i) {
      Trial& trial = trials_[i];
      trial.pipeline = gpu_.device->compile(kernels::generate(task(*trial.node), trial.tile).kernel,
                                            gpu_.target.features);
    });

    // Everything is recorded before anything is timed: the GPU lowers its clock when it is left
    // idle.
    const std::vector<device::Span> spans = place_values();
    const auto chosen = [&](size_t node, size_t round) -> Trial& {
      return trials_[choices[node][round % choices[node].size()]];
    };
    std::vector<std::unique_ptr<device::Recording>> rounds;
    while (rounds.size() < count_) {
      std::vector<device::Command> commands;
      for (const ir::Node& node : graph_.nodes) {
        commands.emplace_back(
            runtime::make_dispatch(graph_, node, *chosen(commands.size(), rounds.size()).pipeline,
                                   {[&](ir::ValueId id) { return spans[id]; }}));
      }
      rounds.push_back(gpu_.device->record(commands, device::Timing::each));
    }
    const auto warm = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    while (std::chrono::steady_clock::now() < warm) rounds[0]->run();
    for (size_t sample = 0; sample < 7 * count_; ++sample) {
      rounds[sample / 7]->run();
      const std::vector<double> times = rounds[sample / 7]->times();
      for (size_t node = 0; node < times.size(); ++node)
        chosen(node, sample / 7).microseconds.push_back(1e3 * times[node]);
    }
    for (Trial& trial : trials_) print(path, trial);
  }

 private:
  kernels::Task task(const ir::Node& node) const { return {graph_, node, gpu_.target, {}}; }

  /// The best tiles by the cost model, and some from further down.
  std::vector<size_t> add_trials(const ir::Node& node) {
    ir::Node free = node;
    free.block.rows = 0;  // the times are right for any height, although the sums are not
    std::vector<kernels::Tile> tiles = kernels::candidate_tiles(task(free));
    if (tiles.size() > count_) {
      tiles.resize(std::min(tiles.size(), 8 * count_));
      std::shuffle(tiles.begin() + static_cast<int64_t>(count_ / 2), tiles.end(), random_);
      tiles.resize(count_);
    }
    std::vector<size_t> added;
    while (added.size() < std::max<size_t>(tiles.size(), 1)) {
      trials_.push_back({&node, tiles.empty() ? std::nullopt : std::optional(tiles[added.size()])});
      added.push_back(trials_.size() - 1);
    }
    return added;
  }

  /// Weights follow each other. Activations go round a part of the pool that is a few of them long.
  std::vector<device::Span> place_values() const {
    std::vector<device::Span> spans(graph_.values.size());
    const auto bytes_of = [&](ir::ValueId id) {
      return round_up(graph_.values[id].capacity_bytes(), 256);
    };
    int64_t ring = 0;
    for (const ir::Node& node : graph_.nodes)
      ring = std::max(ring, 4 * bytes_of(node.stores[0].value));
    int64_t next_activation = 0;
    int64_t next_weight = ring;
    for (const ir::Node& node : graph_.nodes) {
      for (const ir::ValueId id : concatenated(node.inputs(), node.outputs())) {
        if (spans[id].buffer != nullptr) continue;
        int64_t& next = contains(node.outputs(), id) ? next_activation : next_weight;
        if (&next == &next_activation && next + bytes_of(id) > ring) next = 0;
        spans[id] = {pool_.get(), std::exchange(next, next + bytes_of(id)), bytes_of(id)};
        require<OutOfMemoryError>(next <= pool_bytes, "the model outgrows the pool");
      }
    }
    return spans;
  }

  void print(const std::string& path, Trial& trial) const {
    if (!trial.tile) return;
    const ir::Node& node = *trial.node;
    const kernels::Contraction c = node.kind == ir::Node::Kind::attention
                                       ? kernels::Attention(node).mix
                                       : kernels::Contraction(node);
    const kernels::Tile& t = *trial.tile;
    const kernels::Family family = kernels::family_of(node, gpu_.target);
    std::string terms;
    if (node.kind == ir::Node::Kind::contract) {
      const kernels::Cost cost =
          kernels::cost_of(family, node, c, kernels::work_of(task(node)), t, gpu_.target);
      const auto counts = [](const std::vector<kernels::CostTerm>& group) {
        return join(map_each(group, [](const kernels::CostTerm& term) { return term.count; }), " ");
      };
      terms =
          message("{}|{}|{}", counts(cost.throughput), counts(cost.latency), counts(cost.serial));
    }
    const std::vector<int64_t> columns = {&node - graph_.nodes.data(),
                                          c.batch.size(),
                                          c.rows.size(),
                                          c.columns.size() * node.products,
                                          c.depth.size(),

                                          t.units_m,
                                          t.units_n,
                                          t.workers_m,
                                          t.workers_n,
                                          t.slices,
                                          t.ahead,
                                          t.unroll,
                                          t.drains ? 1 : 0};
    std::ranges::sort(trial.microseconds);
    std::cout << message("{},{},{},{},{}\n", path,
                         node.kind == ir::Node::Kind::attention ? "attention" : to_string(family),
                         join(columns, ","), terms,
                         trial.microseconds[trial.microseconds.size() / 2])
              << std::flush;
  }

  bool fp16_;
  size_t count_;
  std::minstd_rand random_{1};
  runtime::OpenDevice gpu_ = runtime::open_device("", false, "");
  std::unique_ptr<device::Buffer> pool_ = random_pool(*gpu_.device, random_);
  ir::Graph graph_;
  std::vector<Trial> trials_;
};

}  // namespace
}  // namespace pumice

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  pumice::require<pumice::InputError>(args.size() >= 3,
                                      "usage: tile_sweep fp16|fp32 TILES_PER_KERNEL MODEL.onnx...");
  pumice::Sweep sweep(args[0] == "fp16", std::stoul(args[1]));
  std::cout << "model,kind,kernel,batch,m,n,k,units_m,units_n,workers_m,workers_n,"
               "slices,ahead,unroll,drains,terms,us\n";
  for (const std::string& path : std::span(args).subspan(2)) sweep.run(path);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
