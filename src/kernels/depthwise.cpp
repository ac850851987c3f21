// A convolution in which each channel has its own window. A thread takes a few neighbouring
// channels at a few neighbouring positions. Their windows overlap, and what they share is loaded
// once, since the kernel language writes no load twice. Threads can slice the rows of a window
// among them, so that all loads are in flight together while the code stays short.
#include "base/integers.h"
#include "base/lists.h"
#include "kernels/block_sums.h"
#include "kernels/generators.h"
#include "kernels/tile_size.h"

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
        worker_(digits_of(k_.thread(), {tile.workers_n, tile.workers_m, tile.slices})),
        block_sums_(k_, node_, block_sum_lines(Family::depthwise, tile, task.target), width_,
                    tile.units_n) {}

  kir::Kernel write() {
    k_.exit_unless(k_.all(contraction_.rows.any_exists(first_row_, height_)));
    sums_.assign(tile_.units_m * tile_.units_n, k_.number(0, DType::f32));
    const int64_t taps = contraction_.depth.size() / tile_.slices;
    k_.loop_carrying(
        taps / tile_.unroll, [&] { return kir::pointers_to(sums_); },
        [&](const Sym& round) {
          for (int64_t tap = 0; tap < tile_.unroll; ++tap)
            multiply(worker_[2] * taps + round * tile_.unroll + tap);
        });
    if (tile_.slices == 1) {
      store_own_results();
    } else {
      sum_slices_and_store();
    }
    block_sums_.finish(first_row_, first_channel_);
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

  /// Adds the channels of one row to `outcomes`.
  void finish_row(const Sym& row, const Sym& line,
                  const std::function<kir::Value(int64_t)>& result_of,
                  std::vector<Outcome>& outcomes) {
    for (int64_t j = 0; j < tile_.units_n; ++j) {
      outcomes.push_back(
          {contraction_.rows.at(row) + contraction_.batch.at(first_channel_ + channel(j)),
           {result_of(j)}});
      block_sums_.add(line, channel(j), outcomes.back());
    }
  }

  void store_own_results() {
    std::vector<Outcome> outcomes;
    for (int64_t i = 0; i < tile_.units_m; ++i)
      finish_row(
          row(i), worker_[1], [&](int64_t j) { return sums_[i * tile_.units_n + j]; }, outcomes);
    k_.store(outcomes);
  }

  /// The slices then take the rows in turn.
  void sum_slices_and_store() {
    const auto partial =
        kir::Buffer::shared(k_, "partial", DType::f32, tile_.slices * height_ * width_);
    const auto place = [&](const Sym& slice, const Sym& row) {
      return (slice * height_ + row) * width_ + channel(0);
    };
    for (int64_t i = 0; i < tile_.units_m; ++i) {
      partial.store(place(worker_[2], row(i) - first_row_),
                    sublist(sums_, i * tile_.units_n, (i + 1) * tile_.units_n));
    }
    k_.barrier();
    const int64_t at_once = tile_.slices * tile_.workers_m;
    k_.loop(ceil_div(height_, at_once), [&](const Sym& round) {
      const Sym own = round * at_once + k_.thread() / tile_.workers_n;
      k_.when(k_.less(own, height_), [&] {
        const auto over_slices = [&](int64_t j) {
          return kir::sum_of(tile_.slices,
                             [&](int64_t slice) { return partial[place(slice, own) + j]; });
        };
        std::vector<Outcome> outcomes;
        finish_row(first_row_ + own, own, over_slices, outcomes);
        k_.store(outcomes);
        block_sums_.flush();
      });
    });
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
  Syms worker_;  // this thread's place along the channels, the rows and the window
  BlockSums block_sums_;
  kir::Values sums_;
};

}  // namespace

kir::Kernel depthwise_kernel(const Task& task, const Contraction& contraction, const Tile& tile) {
  return DepthwiseKernel(task, contraction, tile).write();
}

}  // namespace pumice::kernels
