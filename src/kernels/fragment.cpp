// Contraction on cooperative matrices whose lanes are known. Operands go from memory straight into
// fragments, so the loop over K has no shared memory and no barrier. The subgroups of a workgroup
// can slice K among them, and then meet once, at the end.
#include <deque>
#include <numeric>

#include "base/integers.h"
#include "base/lists.h"
#include "kernels/block_sums.h"
#include "kernels/generators.h"
#include "kernels/lanes.h"
#include "kernels/packed_codes.h"
#include "kernels/stages.h"
#include "kernels/tile_size.h"

namespace pumice::kernels {
namespace {

using kir::MatrixUse;
using kir::Value;
using kir::Values;

/// Whether slices should take the steps along K in turn, and not a stretch each: whichever keeps a
/// convolution's tap simpler to find.
bool interleaves(const Contraction& contraction, const TileSize& size, const Tile& tile) {
  const int64_t taps = contraction.depth.size() / contraction.depth.axes().back().extent.range().hi;
  const int64_t steps = ceil_div(contraction.depth.size(), size.depth);
  return contraction.depth.run_length() % size.depth == 0 ||
         (steps % taps != 0 && std::gcd(tile.slices, taps) > 1);
}

class FragmentKernel {
 public:
  FragmentKernel(const Task& task, const Contraction& contraction, const Tile& tile)
      : node_(task.node),
        depth_(contraction.depth),
        tile_(tile),
        unit_(task.target.matrix.value()),
        lanes_(unit_),
        size_(tile_size(Family::fragment, task.node, tile, task.target)),
        k_(task, {contraction.tiles(size_.rows, size_.columns),
                  tile.workers() * task.target.subgroup_size, task.target.subgroup_size}),
        access_(k_, task, contraction, size_.rows, size_.columns),
        worker_(digits_of(k_.subgroup(), {tile.workers_m, tile.workers_n, tile.slices})),
        steps_(ceil_div(contraction.depth.size(), size_.depth)),
        interleaves_(interleaves(contraction, size_, tile)),
        lane_count_(task.target.subgroup_size),
        results_(lanes_.layouts().c.components()),
        run_(std::min<int64_t>(results_, 4)),
        block_sums_(k_, node_, block_sum_lines(Family::fragment, tile, task.target), size_.columns,
                    std::min(run_, lanes_.columns_per_lane())) {}

  kir::Kernel write(const Task& task) {
    run_stages(k_, task);
    sums_.assign(tile_.units_m * right_fragments(), zero_accumulator(k_, unit_));
    row_sums_.assign(statistics() * tile_.units_m * lanes_.rows_per_lane(),
                     k_.number(0, DType::f32));
    while (std::ssize(fetched_) < std::min(tile_.ahead, steps_))
      fetched_.push_back(fetch(std::ssize(fetched_)));

    const int64_t looped = multiply_in_a_loop();
    prefetch_epilogue();
    for (int64_t step = looped; step < steps_; ++step) advance(step, step + tile_.ahead < steps_);

    if (statistics() > 0) publish_row_sums();
    if (!tile_.exchanges()) {
      if (statistics() > 0) k_.barrier();
      store_own_results();
    } else {
      sum_slices_and_store();
    }
    block_sums_.finish(access_.first_row(), access_.first_column());
    return k_.complete();
  }

 private:
  /// Beyond this, what the epilogue loads would take the registers that the loop needs.
  static constexpr size_t max_prefetched_fragments = 8;

  /// Those of B that a subgroup multiplies by: for each unit along N, one for each product.
  int64_t right_fragments() const { return tile_.units_n * node_.products; }
  Sym first_row(int64_t i) const { return (worker_[0] * tile_.units_m + i) * unit_.m; }
  Sym first_column(int64_t j) const { return (worker_[1] * tile_.units_n + j) * unit_.n; }

  /// The fragments of one step: for each half, those of A and then those of B. They are kept as
  /// words, since NVIDIA's compiler is slow to carry matrices of fp16 around a loop.
  Values fetch(const Sym& step) {
    const Sym& slice = worker_[2];
    const Sym depth = (interleaves_ ? step * tile_.slices + slice : slice * steps_ + step) *
                      (Lanes::halves * unit_.k);
    Values words;
    for (int64_t half = 0; half < Lanes::halves; ++half) {
      for (int64_t i = 0; i < tile_.units_m; ++i) {
        words = concatenated(std::move(words), lanes_.pack(MatrixUse::a, [&](int64_t component) {
          const auto [m, k] = lanes_.a(k_.lane(), component, half);
          return access_.lhs(first_row(i) + m, depth + k);
        }));
      }
      for (int64_t j = 0; j < right_fragments(); ++j)
        words = concatenated(std::move(words), fetch_right(j, depth, half));
    }
    return words;
  }

  Values fetch_right(int64_t j, const Sym& depth, int64_t half) {
    const int product = static_cast<int>(j % node_.products);
    const auto position = [&](int64_t component) {
      const auto [k, n] = lanes_.b(k_.lane(), component, half);
      return std::pair(first_column(j / node_.products) + n, depth + k);
    };
    if (!has_packed_codes(node_.rhs(product))) {
      return lanes_.pack(MatrixUse::b, [&](int64_t component) {
        const auto [column, k] = position(component);
        return access_.rhs(column, k, product);
      });
    }
    const auto point = [&](int64_t component) {
      const auto [column, k] = position(component);
      return access_.column(column) + depth_.at(k);
    };
    Values words;
    for (int64_t i = 0; i < lanes_.layouts().b.components(); i += 2)
      words.push_back(decode_pair(k_, node_.rhs(product), point(i), point(i + 1)));
    return words;
  }

  /// Multiplies the oldest fetched step, after asking for the one `ahead` of it.
  void advance(const Sym& step, bool fetches) {
    if (fetches) fetched_.push_back(fetch(step + tile_.ahead));
    std::span<const Value> words = fetched_.front();
    for (int64_t half = 0; half < Lanes::halves; ++half) {
      Values a;
      Values b;
      while (std::ssize(a) < tile_.units_m) a.push_back(lanes_.unpack(MatrixUse::a, words));
      while (std::ssize(b) < right_fragments()) b.push_back(lanes_.unpack(MatrixUse::b, words));
      for (int64_t i = 0; i < tile_.units_m; ++i) {
        add_to_row_sums(i, a[i]);
        for (int64_t j = 0; j < right_fragments(); ++j) {
          Value& sum = sums_[i * right_fragments() + j];
          sum = mma(a[i], b[j], sum);
        }
      }
    }
    fetched_.pop_front();
  }

  /// Returns the number of steps that the loop takes.
  int64_t multiply_in_a_loop() {
    const int64_t unrolled = tile_.unroll;
    const int64_t rounds = (steps_ - tile_.ahead) / unrolled;
    if (rounds < 2) return 0;
    const auto carried = [&] {
      std::vector<Value*> values =
          concatenated(kir::pointers_to(sums_), kir::pointers_to(row_sums_));
      for (Values& step : fetched_)
        values = concatenated(std::move(values), kir::pointers_to(step));
      return values;
    };
    k_.loop_carrying(rounds, carried, [&](const Sym& round) {
      for (int64_t i = 0; i < unrolled; ++i) advance(round * unrolled + i, true);
    });
    return rounds * unrolled;
  }

  int64_t statistics() const { return std::ssize(node_.reductions) - node_.products; }

  Value& row_sum(int64_t statistic, int64_t i, int64_t component) {
    return row_sums_[(statistic * tile_.units_m + i) * lanes_.rows_per_lane() +
                     lanes_.row_of(component)];
  }

  void add_to_row_sums(int64_t i, Value fragment) {
    for (int64_t s = 0; s < statistics(); ++s) {
      const bool is_square = !node_.reductions[s + node_.products].body.same_as(node_.lhs());
      for (int64_t component = 0; component < results_; ++component) {
        const Value x = fragment[component].cast(DType::f32);
        Value& sum = row_sum(s, i, component);
        sum = is_square ? fma(x, x, sum) : sum + x;
      }
    }
  }

  Sym row_sum_place(const Sym& slice, const Sym& row) const {
    return (row * tile_.slices + slice) * statistics();
  }

  void publish_row_sums() {
    std::vector<kir::Element> elements;
    for (int64_t i = 0; i < tile_.units_m; ++i) {
      for (int64_t component = 0; component < results_; ++component) {
        const auto [m, depth] = lanes_.a(k_.lane(), component, 0);
        const Value leads_row = k_.less(depth + worker_[1], 1);
        for (int64_t s = 0; s < statistics() && !leads_row.is_false(); ++s) {
          elements.push_back({row_sum_place(worker_[2], first_row(i) + m) + s,
                              lanes_.across_row(ScalarOp::add, row_sum(s, i, component)),
                              leads_row});
        }
      }
    }
    shared_row_sums_
        .emplace(kir::Buffer::shared(k_, "row_sums", DType::f32,
                                     size_.rows * tile_.slices * statistics()))
        .store(elements);
  }

  /// The results are finished in pieces: `run_` consecutive ones of each lane of one fragment.
  int64_t pieces() const { return size_.rows * size_.columns / (lane_count_ * run_); }

  /// The piece that holds a result of this subgroup's fragment (i, j).
  Sym piece_of(int64_t i, int64_t j, int64_t result) const {
    const Sym fragment =
        first_row(i) / unit_.m * (size_.columns / unit_.n) + first_column(j) / unit_.n;
    return fragment * (results_ / run_) + result / run_;
  }

  Lanes::Position position_in(const Sym& piece, int64_t i) const {
    const Syms place =
        digits_of(piece, {results_ / run_, size_.columns / unit_.n, size_.rows / unit_.m});
    const auto [m, n] = lanes_.c(k_.lane(), place[0] * run_ + i);
    return {place[2] * unit_.m + m, place[1] * unit_.n + n};
  }

  Point point_in(const Sym& piece, int64_t i) const {
    const auto [row, column] = position_in(piece, i);
    return access_.at(row, column);
  }

  /// `result_of(product)` gives each product's result there.
  Outcome outcome_in(const Sym& piece, int64_t i,
                     const std::function<Value(int)>& result_of) const {
    Outcome outcome = {point_in(piece, i), map_each(sequence(0, node_.products), result_of)};
    for (int64_t s = 0; s < statistics(); ++s) {
      outcome.results.push_back(kir::sum_of(tile_.slices, [&](int64_t slice) {
        return shared_row_sums_.value()[row_sum_place(slice, position_in(piece, i).row) + s];
      }));
    }
    return outcome;
  }

  /// Calls `visit(piece, values)` for each piece of this subgroup's own sums. The values are those
  /// of each product in turn.
  void for_own_pieces(const std::function<void(const Sym&, const Values&)>& visit) const {
    for (int64_t f = 0; f < tile_.units_m * tile_.units_n; ++f) {
      for (int64_t first = 0; first < results_; first += run_) {
        Values values;
        for (int64_t i = 0; i < node_.products * run_; ++i) {
          values.push_back(
              sums_[f * node_.products + i / run_][lanes_.result_component(first + i % run_)]);
        }
        visit(piece_of(f / tile_.units_n, f % tile_.units_n, first), values);
      }
    }
  }

  /// After an exchange, the subgroups take the pieces in turn.
  Sym assigned_piece(const Sym& round) const { return round * tile_.workers() + k_.subgroup(); }

  void prefetch_epilogue() {
    const auto prefetch = [&](const Sym& piece, const Values& /*sums*/) {
      for (int64_t i = 0; i < run_; ++i) k_.prefetch(point_in(piece, i));
    };
    if (!tile_.exchanges() && sums_.size() <= max_prefetched_fragments) for_own_pieces(prefetch);
    for (int64_t round = 0; tile_.exchanges() && !loops_over_pieces() && round < rounds();
         ++round) {
      prefetch(assigned_piece(round) % pieces(), {});
    }
  }

  int64_t rounds() const { return ceil_div(pieces(), tile_.workers()); }
  bool loops_over_pieces() const { return rounds() > max_unrolled_rounds; }

  void store_own_results() {
    const Sym line = worker_[0] * lanes_.lanes_per_column() + lanes_.place_in_column(k_.lane());
    std::vector<Outcome> outcomes;
    for_own_pieces([&](const Sym& piece, const Values& values) {
      for (int64_t i = 0; i < run_; ++i) {
        outcomes.push_back(outcome_in(piece, i, [&](int p) { return values[p * run_ + i]; }));
        block_sums_.add(line, position_in(piece, i).column, outcomes.back());
      }
      if (std::ssize(outcomes) == tile_.units_n * results_) k_.store(std::exchange(outcomes, {}));
    });
  }

  void sum_slices_and_store() {
    const auto partial = kir::Buffer::shared(
        k_, "partial", DType::f32, node_.products * size_.copies * size_.rows * size_.columns);
    const auto place = [&](int product, const Sym& slice, const Sym& piece) {
      return (((slice + product * size_.copies) * pieces() + piece) * lane_count_ + k_.lane()) *
             run_;
    };
    const auto add_own_sums = [&](const Sym& turn) {
      const Value is_first = k_.less(turn, 1);
      for_own_pieces([&](const Sym& piece, Values values) {
        for (int64_t i = 0; i < std::ssize(values); ++i) {
          const Sym at =
              place(static_cast<int>(i / run_), worker_[2] % size_.copies, piece) + i % run_;
          values[i] = select(is_first, values[i], values[i] + partial[at]);
        }
        for (int p = 0; p < node_.products; ++p)
          partial.store(place(p, worker_[2] % size_.copies, piece),
                        sublist(values, p * run_, (p + 1) * run_));
      });
    };
    k_.loop(tile_.slices / size_.copies, [&](const Sym& turn) {
      const Sym distance = worker_[2] / size_.copies - turn;
      k_.when(k_.all(Syms{distance, -distance}), [&] { add_own_sums(turn); });
      k_.barrier();
    });
    const auto finish = [&](const Sym& round) {
      const Sym piece = assigned_piece(round) % pieces();
      k_.when(k_.less(assigned_piece(round), pieces()), [&] {
        std::vector<Outcome> outcomes;
        for (int64_t i = 0; i < run_; ++i) {
          outcomes.push_back(outcome_in(piece, i, [&](int p) {
            return kir::sum_of(size_.copies,
                               [&](int64_t copy) { return partial[place(p, copy, piece) + i]; });
          }));
          const Lanes::Position position = position_in(piece, i);
          block_sums_.add(position.row, position.column, outcomes.back());
        }
        k_.store(outcomes);
        block_sums_.flush();
      });
    };
    if (loops_over_pieces()) return k_.loop(rounds(), finish);
    for (int64_t round = 0; round < rounds(); ++round) finish(round);
  }

  const ir::Node& node_;
  const Traversal& depth_;
  Tile tile_;
  MatrixUnit unit_;
  Lanes lanes_;
  TileSize size_;
  Writer k_;
  TileAccess access_;
  Syms worker_;  // this subgroup's place along M, N and K
  int64_t steps_;
  bool interleaves_;
  int64_t lane_count_;
  int64_t results_;  // per lane and fragment
  int64_t run_;
  BlockSums block_sums_;
  Values sums_;
  /// For each further reduction, each fragment of A, and each of this lane's rows in it.
  Values row_sums_;
  std::optional<kir::Buffer> shared_row_sums_;
  std::deque<Values> fetched_;
};

}  // namespace

kir::Kernel fragment_kernel(const Task& task, const Contraction& contraction, const Tile& tile) {
  return FragmentKernel(task, contraction, tile).write(task);
}

}  // namespace pumice::kernels
