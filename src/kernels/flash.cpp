// Attention with an online softmax, on cooperative matrices whose lanes are known. A subgroup keeps
// its queries and its sums in registers, and walks the keys a step at a time. Subgroups can slice
// the keys among them, and merge at the end.
#include <cmath>

#include "base/integers.h"
#include "base/lists.h"
#include "kernels/attention.h"
#include "kernels/generators.h"
#include "kernels/lanes.h"

namespace pumice::kernels {
namespace {

using kir::MatrixUse;
using kir::Value;
using kir::Values;

Value larger(Value a, Value b) { return kir::apply(ScalarOp::max, {a, b}); }

class FlashKernel {
 public:
  FlashKernel(const Task& task, const Tile& tile)
      : attention_(task.node),
        mix_(attention_.mix),
        tile_(tile),
        unit_(task.target.matrix.value()),
        lanes_(unit_),
        height_(tile.workers_m * tile.units_m * unit_.m),
        rows_(std::min(height_, mix_.rows.size())),
        across_(tile.units_n),
        threads_(tile.workers() * task.target.subgroup_size),
        k_(task, {mix_.tiles(height_, across_ * unit_.n), threads_, task.target.subgroup_size}),
        access_(k_, task, mix_, height_, across_ * unit_.n),
        worker_(digits_of(k_.subgroup(), {tile.workers_m, tile.slices})) {}

  kir::Kernel write() {
    for (int64_t i = 0; i < tile_.units_m; ++i) blocks_.push_back(start_block(i));
    const Sym steps = (mix_.depth.axes()[0].extent + (step_keys() * tile_.slices - 1)) /
                      (step_keys() * tile_.slices);
    const bool loads_ahead = tile_.ahead > 0;
    Values keys = loads_ahead ? keys_from(first_key(0)) : Values();
    const auto carried = [&] {
      std::vector<Value*> values = kir::pointers_to(keys);
      for (Block& block : blocks_) {
        for (Values* list : {&block.top, &block.total, &block.sums}) {
          values = concatenated(std::move(values), kir::pointers_to(*list));
        }
      }
      return values;
    };
    k_.loop_carrying(steps, carried, [&](const Sym& step) {
      const Sym first = first_key(step);
      const Values now = loads_ahead ? keys : keys_from(first);
      // Few queries leave registers free for the values while the scores are computed.
      Values values = loads_ahead && has_few_queries() ? values_from(first) : Values();
      const auto all_scores =
          map_each(blocks_, [&](const Block& block) { return scores(block, first, now); });
      if (loads_ahead) keys = keys_from(first_key(step + 1));
      for (size_t i = 0; i < blocks_.size(); ++i) attend(blocks_[i], all_scores[i], first, values);
    });
    merge_and_store();
    return k_.complete();
  }

 private:
  /// One fragment's worth of queries.
  struct Block {
    Sym first_row;
    Values queries;  // along their width
    Values top;      // for each of this lane's rows: the largest score so far,
    Values total;    // and this lane's share of the sum of weights
    Values sums;     // the weighted values, along their width
  };

  int64_t components() const { return lanes_.layouts().c.components(); }
  bool has_few_queries() const { return rows_ < unit_.m; }
  int64_t step_keys() const { return Lanes::halves * unit_.k; }
  Sym first_key(const Sym& step) const { return (step * tile_.slices + worker_[1]) * step_keys(); }
  int64_t query_fragments() const {
    return round_up(ceil_div(attention_.width.size(), unit_.k), Lanes::halves);
  }

  /// Whether no lane has a query in this component, as in decoding. It is then left out.
  bool is_idle(int64_t component) const {
    return lanes_.a(k_.lane(), component, 0).row.range().lo >= rows_;
  }

  /// The depth of fragment `f` of a query or a key, beyond what the lanes add.
  Sym first_depth(int64_t f) const { return f / Lanes::halves * Lanes::halves * unit_.k; }

  Block start_block(int64_t i) {
    Block block = {(worker_[0] * tile_.units_m + i) * unit_.m};
    for (int64_t f = 0; f < query_fragments(); ++f) {
      block.queries.push_back(lanes_.fill(MatrixUse::a, [&](int64_t component) {
        if (is_idle(component)) return k_.number(0, DType::f32);
        const auto [m, depth] = lanes_.a(k_.lane(), component, f % Lanes::halves);
        return k_.evaluate_or(
            attention_.query,
            access_.row(block.first_row + m) + attention_.width.at(first_depth(f) + depth), {});
      }));
    }
    block.top.assign(lanes_.rows_per_lane(), k_.number(-INFINITY, DType::f32));
    block.total.assign(lanes_.rows_per_lane(), k_.number(0, DType::f32));
    block.sums.assign(across_, zero_accumulator(k_, unit_));
    return block;
  }

  /// The keys of a step: for each half of it, the fragments along their width.
  Values keys_from(const Sym& first) {
    Values keys;
    for (int64_t half = 0; half < Lanes::halves; ++half) {
      for (int64_t f = 0; f < query_fragments(); ++f) {
        keys.push_back(lanes_.fill(MatrixUse::b, [&](int64_t component) {
          const auto [depth, key] =
              lanes_.b_for_chaining(k_.lane(), component, f % Lanes::halves, half);
          const Point point = access_.batch() + mix_.depth.existing(first + key) +
                              attention_.width.at(first_depth(f) + depth);
          return k_.evaluate_or(attention_.key, point, {});
        }));
      }
    }
    return keys;
  }

  /// The same for values. Keys beyond the end have no weight, so any value can stand in for theirs.
  Values values_from(const Sym& first) {
    Values values;
    for (int64_t half = 0; half < Lanes::halves; ++half) {
      for (int64_t j = 0; j < across_; ++j) {
        values.push_back(lanes_.fill(MatrixUse::b, [&](int64_t component) {
          const auto [key, column] = lanes_.b_along_n(k_.lane(), component, half, j, across_);
          return k_.evaluate_or(attention_.value,
                                access_.batch() + mix_.depth.existing(first + key) +
                                    mix_.columns.at(access_.first_column() + column),
                                {});
        }));
      }
    }
    return values;
  }

  /// This lane's scores for each half of a step, in the order of an operand's components.
  std::vector<Values> scores(const Block& block, const Sym& first, const Values& keys) {
    std::vector<Values> halves(Lanes::halves);
    for (int64_t half = 0; half < Lanes::halves; ++half) {
      Value product = zero_accumulator(k_, unit_);
      for (int64_t f = 0; f < query_fragments(); ++f)
        product = mma(block.queries[f], keys[half * query_fragments() + f], product);
      for (int64_t component = 0; component < components(); ++component) {
        const auto [m, key] = lanes_.a(k_.lane(), component, half);
        const Point point = access_.row(block.first_row + m) + mix_.depth.at(first + key);
        halves[half].push_back(
            k_.evaluate_or(attention_.score, point, lowest(DType::f32), {product[component]}));
      }
    }
    return halves;
  }

  /// Loads the step's `values` if they are not given.
  void attend(Block& block, const std::vector<Values>& halves, const Sym& first, Values values) {
    Values top = block.top;
    for (const Values& half : halves) {
      for (int64_t c = 0; c < components(); ++c) {
        if (!is_idle(c)) top[lanes_.row_of(c)] = larger(top[lanes_.row_of(c)], half[c]);
      }
    }
    Values decay;
    for (size_t row = 0; row < top.size(); ++row) {
      if (top[row].place() == block.top[row].place()) {  // all its components are idle
        decay.push_back(top[row].like(1));
        continue;
      }
      top[row] = lanes_.across_row(ScalarOp::max, top[row]);
      decay.push_back(softmax_weight(block.top[row], top[row]));
      block.total[row] = block.total[row] * decay[row];
    }
    block.top = top;
    for (Value& sum : block.sums) {
      Values decayed;
      for (int64_t c = 0; c < components(); ++c)
        decayed.push_back(sum[c] * decay[lanes_.row_of(c)]);
      sum = matrix(sum.type(), decayed);
    }
    if (values.empty()) values = values_from(first);
    for (int64_t half = 0; half < Lanes::halves; ++half) {
      const Value weights = lanes_.fill(MatrixUse::a, [&](int64_t c) {
        if (is_idle(c)) return k_.number(0, DType::f32);
        const Value w = softmax_weight(halves[half][c], top[lanes_.row_of(c)]);
        block.total[lanes_.row_of(c)] = block.total[lanes_.row_of(c)] + w;
        return w;
      });
      for (int64_t j = 0; j < across_; ++j)
        block.sums[j] = mma(weights, values[half * across_ + j], block.sums[j]);
    }
  }

  /// A row of shared memory holds one slice's sums for a query, then its top and its total.
  int64_t pitch() const { return across_ * unit_.n + attention_row_extra; }
  Sym place(const Sym& slice, const Sym& row) const { return (slice * rows_ + row) * pitch(); }

  void publish(const kir::Buffer& partial) {
    std::vector<kir::Element> elements;
    for (const Block& block : blocks_) {
      for (int64_t c = 0; c < components(); ++c) {
        if (is_idle(c)) continue;
        const Sym query = block.first_row + lanes_.a(k_.lane(), c, 0).row;
        const Sym row = place(worker_[1], query);
        const Value exists = k_.less(query, rows_);
        for (int64_t j = 0; j < across_; ++j) {
          elements.push_back(
              {row + lanes_.c_along_n(k_.lane(), c, j, across_).column, block.sums[j][c], exists});
        }
        const Value leads_row = k_.less(lanes_.a(k_.lane(), c, 0).column, 1) & exists;
        if (leads_row.is_false()) continue;
        elements.push_back({row + across_ * unit_.n, block.top[lanes_.row_of(c)], leads_row});
        elements.push_back({row + across_ * unit_.n + 1,
                            lanes_.across_row(ScalarOp::add, block.total[lanes_.row_of(c)]),
                            leads_row});
      }
    }
    partial.store(elements);
    k_.barrier();
  }

  void merge_and_store() {
    const int64_t width = across_ * unit_.n;
    const int64_t run = has_few_queries() ? 4 : 8;
    const auto partial = kir::Buffer::shared(k_, "partial", DType::f32,
                                             attention_shared_bytes(attention_, tile_, unit_) / 4);
    publish(partial);
    k_.loop(ceil_div(rows_ * width, threads_ * run), [&](const Sym& round) {
      const Syms at = digits_of((round * threads_ + k_.thread()) * run, {width, rows_});
      k_.when(k_.less(at[1], rows_), [&] {
        Value top = k_.number(-INFINITY, DType::f32);
        for (int64_t slice = 0; slice < tile_.slices; ++slice)
          top = larger(top, partial[place(slice, at[1]) + width]);
        const auto merged = [&](const Sym& column) {
          Value sum = top.like(0);
          for (int64_t slice = 0; slice < tile_.slices; ++slice) {
            const Sym row = place(slice, at[1]);
            sum = fma(softmax_weight(partial[row + width], top), partial[row + column], sum);
          }
          return sum;
        };
        const Value total = merged(width + 1);
        std::vector<Outcome> outcomes;
        for (int64_t i = 0; i < run; ++i) {
          const Value mixed =
              select(total.like(0) < total, merged(at[0] + i) * (total.like(1) / total),
                     total.like(attention_.undefined));
          outcomes.push_back({access_.at(at[1], at[0] + i), {{}, top, total, mixed}});
        }
        k_.store(outcomes);
      });
    });
  }

  Attention attention_;
  const Contraction& mix_;
  Tile tile_;
  MatrixUnit unit_;
  Lanes lanes_;
  int64_t height_;
  int64_t rows_;    // those of them that can hold a query
  int64_t across_;  // fragments along this workgroup's part of a value's width
  int64_t threads_;
  Writer k_;
  TileAccess access_;
  Syms worker_;  // this subgroup's place along the queries and the keys
  std::vector<Block> blocks_;
};

}  // namespace

Generated generate_flash_attention(const Task& task, const Tile& tile) {
  const Attention attention(task.node);
  return {FlashKernel(task, tile).write(), Family::attention,
          message("{} heads of {} queries and {} keys, {} slices of {} workers of {} queries",
                  attention.mix.batch.size(), attention.mix.rows.size(), attention.mix.depth.size(),
                  tile.slices, tile.workers_m, tile.units_m * task.target.matrix.value().m)};
}

}  // namespace pumice::kernels
