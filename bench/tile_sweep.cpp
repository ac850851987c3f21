// Times the candidate tiles of every distinct contraction in some models, as a table to fit the
// cost model of kernels/tiling.cpp to.
//
//   tile_sweep fp16|fp32 TILES_PER_KERNEL MODEL.onnx... > tiles.csv
#include <algorithm>
#include <chrono>
#include <cstring>
#include <iostream>
#include <random>
#include <set>

#include "api/graph_access.h"
#include "base/integers.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "ir/print.h"
#include "kernels/attention.h"
#include "kernels/tiling.h"
#include "ops/lower.h"
#include "passes/pipeline.h"
#include "runtime/devices.h"
#include "runtime/dispatch.h"

namespace pumice {
namespace {

/// Several times the L2 cache, so that weights come from memory as they do in a real model.
constexpr int64_t pool_bytes = int64_t{256} << 20U;
constexpr int chain_length = 24;

/// Memory full of numbers that are small both as fp16 and as fp32. Zeros would run too fast.
std::unique_ptr<device::Buffer> random_pool(device::Device& device) {
  const auto staging = device.allocate(pool_bytes, device::MemoryKind::upload);
  std::minstd_rand random(1);
  for (int64_t at = 0; at < pool_bytes; at += 4) {
    const uint32_t word = (random() & 0x83ff83ffU) | 0x2c002c00U;
    std::memcpy(staging->host() + at, &word, 4);
  }
  auto pool = device.allocate(pool_bytes, device::MemoryKind::device);
  const device::Command fill =
      device::Copy{{staging.get(), 0, pool_bytes}, {pool.get(), 0, pool_bytes}};
  device.record({&fill, 1})->run();
  return pool;
}

class Sweep {
 public:
  Sweep(bool fp16, size_t count)
      : fp16_(fp16),
        count_(count),
        weights_(random_pool(*gpu_.device)),
        tensors_(random_pool(*gpu_.device)) {}

  void run(const std::string& path) {
    const Graph model = load_onnx(path);
    ops::Example example;
    for (const Port& port : model.inputs()) {
      example.shapes.push_back(
          map_each(port.shape.value(), [](const Dimension& d) { return Sym(d.size.value()); }));
    }
    ir::Graph graph = ops::lower(*GraphAccess::model(model), example).graph;
    passes::optimize(graph, gpu_.target, {.fp16 = fp16_});
    std::vector<Trial> trials;
    for (const ir::Node& node : graph.nodes) {
      const kernels::Task task = {graph, node, gpu_.target, {}};
      if (node.checks_indices() || !seen_.insert(kernels::kernel_key(graph, node)).second) continue;
      for (const kernels::Tile& tile : sample(kernels::candidate_tiles(task)))
        trials.push_back({task, seen_.size(), tile});
    }
    parallel_for(trials.size(), [&](size_t i) {
      Trial& trial = trials[i];
      trial.pipeline = gpu_.device->compile(kernels::generate(trial.task, trial.tile).kernel,
                                            gpu_.target.features);
    });
    // Everything is recorded before anything is timed: the GPU lowers its clock when it is left
    // idle.
    const auto chains = map_each(trials, [&](const Trial& trial) { return record_chain(trial); });
    const auto warm = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    while (!chains.empty() && std::chrono::steady_clock::now() < warm) chains[0]->run();
    for (size_t i = 0; i < trials.size(); ++i) print(path, trials[i], microseconds(*chains[i]));
  }

 private:
  struct Trial {
    kernels::Task task;
    size_t kernel;
    kernels::Tile tile;
    std::unique_ptr<device::Pipeline> pipeline;
  };

  /// The best by the cost model, and as many again from further down.
  std::vector<kernels::Tile> sample(std::vector<kernels::Tile> tiles) {
    if (tiles.size() <= count_) return tiles;
    tiles.resize(std::min(tiles.size(), 4 * count_));
    std::shuffle(tiles.begin() + static_cast<int64_t>(count_ / 2), tiles.end(), random_);
    return sublist(tiles, 0, count_);
  }

  static void print(const std::string& path, const Trial& trial, double time) {
    const ir::Node& node = trial.task.node;
    const kernels::Contraction c = node.kind == ir::Node::Kind::attention
                                       ? kernels::Attention(node).mix
                                       : kernels::Contraction(node);
    const kernels::Work work = kernels::work_of(trial.task);
    const kernels::Tile& t = trial.tile;
    const std::vector<int64_t> columns = {
        c.batch.size(), c.rows.size(), c.columns.size(), c.depth.size(), work.lhs,
        work.rhs,       work.epilogue, t.units_m,        t.units_n,      t.workers_m,
        t.workers_n,    t.slices,      t.ahead,          t.unroll};
    std::cout << message("{},{},{},{},{}\n", path, trial.kernel, node.kind, join(columns, ","),
                         time);
  }

  static double microseconds(device::Recording& chain) {
    std::vector<double> times;
    for (int i = 0; i < 5; ++i) {
      chain.run();
      times.push_back(chain.times()[0]);
    }
    std::ranges::sort(times);
    return 1e3 * times[times.size() / 2] / chain_length;
  }

  /// Dependent dispatches that each read other weights.
  std::unique_ptr<device::Recording> record_chain(const Trial& trial) {
    const kernels::Task& task = trial.task;
    std::vector<device::Command> chain;
    for (int i = 0; i < chain_length; ++i) {
      int64_t next_tensor = 0;
      const auto place = [&](ir::ValueId id) {
        const ir::Value& value = task.graph.values[id];
        const int64_t bytes = round_up(value.capacity_bytes(), 256);
        int64_t& next = value.is_prepacked ? next_weight_ : next_tensor;
        require<OutOfMemoryError>(next_tensor + bytes <= pool_bytes,
                                  "a kernel's tensors outgrow the pool");
        if (next + bytes > pool_bytes) next = 0;
        return device::Span{(value.is_prepacked ? weights_ : tensors_).get(),
                            std::exchange(next, next + bytes), bytes};
      };
      chain.emplace_back(runtime::make_dispatch(task.graph, task.node, *trial.pipeline, {place}));
    }
    return gpu_.device->record(chain, device::Timing::whole);
  }

  bool fp16_;
  size_t count_;
  runtime::OpenDevice gpu_ = runtime::open_device("", false, "");
  std::unique_ptr<device::Buffer> weights_;
  std::unique_ptr<device::Buffer> tensors_;
  int64_t next_weight_ = 0;
  std::set<Fingerprint> seen_;
  std::minstd_rand random_{1};
};

}  // namespace
}  // namespace pumice

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  pumice::require<pumice::InputError>(args.size() >= 3,
                                      "usage: tile_sweep fp16|fp32 TILES_PER_KERNEL MODEL.onnx...");
  pumice::Sweep sweep(args[0] == "fp16", std::stoul(args[1]));
  std::cout << "model,kernel,kind,batch,m,n,k,lhs,rhs,epilogue,units_m,units_n,workers_m,workers_n,"
               "slices,ahead,"
               "unroll,us\n";
  for (const std::string& path : std::span(args).subspan(2)) sweep.run(path);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
