// A convolution in which each channel has its own window. A thread takes a few neighbouring
// channels at a few neighbouring positions. Their windows overlap, and what they share is loaded
// once, since the kernel language writes no load twice.
#include "base/integers.h"
#include "kernels/block_sums.h"
#include "kernels/generators.h"

namespace pumice::kernels {
namespace {

class DepthwiseKernel {
 public:
  DepthwiseKernel(const Task& task, const Contraction& contraction, const Tile& tile)
      : node_(task.node),
        contraction_(contraction),
        tile_(tile),
        height_(tile.units_m * tile.workers_m),
        width_(tile.units_n * tile.workers_n),
        across_(ceil_div(contraction.batch.size(), width_)),
        k_(task, {across_ * ceil_div(contraction.rows.size(), height_), tile.workers()}),
        first_row_(k_.group() / across_ * height_),
        first_channel_(k_.group() % across_ * width_),
        worker_(digits_of(k_.thread(), {tile.workers_n, tile.workers_m})) {}

  kir::Kernel write() {
    k_.exit_unless(k_.all(contraction_.rows.any_exists(first_row_, height_)));
    sums_.assign(tile_.units_m * tile_.units_n, k_.number(0, DType::f32));
    k_.loop_carrying(
        contraction_.depth.size() / tile_.unroll, [&] { return kir::places_of(sums_); },
        [&](const Sym& round) {
          for (int64_t tap = 0; tap < tile_.unroll; ++tap) multiply(round * tile_.unroll + tap);
        });
    store();
    return k_.complete();
  }

 private:
  Sym row(int64_t i) const { return first_row_ + worker_[1] * tile_.units_m + i; }
  Sym channel(int64_t j) const { return worker_[0] * tile_.units_n + j; }

  void multiply(const Sym& tap) {
    for (int64_t j = 0; j < tile_.units_n; ++j) {
      const Point filter =
          contraction_.batch.existing(first_channel_ + channel(j)) + contraction_.depth.at(tap);
      const kir::Value weight = k_.evaluate_or(node_.rhs(), filter, {});
      for (int64_t i = 0; i < tile_.units_m; ++i) {
        const Point point = filter + contraction_.rows.existing(row(i));
        kir::Value& sum = sums_[i * tile_.units_n + j];
        sum = fma(k_.evaluate_or(node_.lhs(), point, {}), weight, sum);
      }
    }
  }

  void store() {
    BlockSums block_sums(k_, node_, tile_.workers_m, width_, tile_.units_n);
    std::vector<Outcome> outcomes;
    for (int64_t i = 0; i < tile_.units_m; ++i) {
      for (int64_t j = 0; j < tile_.units_n; ++j) {
        outcomes.push_back(
            {contraction_.rows.at(row(i)) + contraction_.batch.at(first_channel_ + channel(j)),
             {sums_[i * tile_.units_n + j]}});
        block_sums.add(worker_[1], channel(j), outcomes.back());
      }
    }
    k_.store(outcomes);
    block_sums.finish(first_row_, first_channel_);
  }

  const ir::Node& node_;
  const Contraction& contraction_;
  Tile tile_;
  int64_t height_;
  int64_t width_;   // in channels
  int64_t across_;  // tiles along the channels
  Writer k_;
  Sym first_row_;
  Sym first_channel_;
  Syms worker_;  // this thread's place along the channels and the rows
  kir::Values sums_;
};

}  // namespace

kir::Kernel depthwise_kernel(const Task& task, const Contraction& contraction, const Tile& tile) {
  return DepthwiseKernel(task, contraction, tile).write();
}

}  // namespace pumice::kernels
