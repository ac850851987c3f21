#include "kernels/block_sums.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/integers.h"

namespace pumice::kernels {

int64_t block_sum_bytes(const ir::Node& node, int64_t lines, int64_t columns, int64_t run) {
  const int64_t tables = std::ranges::count(node.stores, true, &ir::Store::is_block_sum);
  return tables == 0 ? 0 : 4 * tables * lines * columns / std::min(run, node.block.columns);
}

BlockSums::BlockSums(Writer& k, const ir::Node& node, int64_t lines, int64_t columns, int64_t run)
    : k_(k),
      block_(node.block),
      lines_(lines),
      columns_(columns),
      span_(std::min(run, block_.columns)) {
  std::ranges::copy_if(node.stores, std::back_inserter(stores_), &ir::Store::is_block_sum);
  if (!stores_.empty())
    tables_ = kir::Buffer::shared(k, "block_sums", DType::f32, std::ssize(stores_) * table_size());
}

void BlockSums::add(const Sym& line, const Sym& column, const Outcome& outcome) {
  for (int64_t s = 0; s < std::ssize(stores_); ++s) {
    const kir::Value term = k_.evaluate_or(stores_[s].element, outcome.point, {}, outcome.results);
    const Sym place = s * table_size() + column / span_ * lines_ + line;
    const auto cell = std::ranges::find(cells_, place, &kir::Element::offset);
    if (cell == cells_.end()) {
      cells_.push_back({place, term, k_.boolean(true)});
    } else {
      cell->value = cell->value + term;
    }
  }
}

void BlockSums::flush() {
  if (tables_) tables_->store(std::exchange(cells_, {}));
}

void BlockSums::finish(const Sym& first_row, const Sym& first_column) {
  if (!tables_) return;
  flush();
  k_.barrier();
  const int64_t blocks = columns_ / block_.columns;
  const int64_t cells = table_size() / blocks;
  const int64_t sums = blocks * std::ssize(stores_);
  k_.loop(ceil_div(sums, k_.threads()), [&](const Sym& round) {
    const Sym sum = round * k_.threads() + k_.thread();
    k_.when(k_.less(sum, sums), [&] {
      const int64_t width = power_of_two_dividing(cells, 16);
      kir::Values totals(std::min<int64_t>(width, 4), k_.number(0, DType::f32));
      k_.loop_carrying(
          cells / width, [&] { return kir::pointers_to(totals); },
          [&](const Sym& step) {
            for (int64_t i = 0; i < width; ++i) {
              kir::Value& total = totals[i % std::ssize(totals)];
              total = total + (*tables_)[sum % sums * cells + step * width + i];
            }
          });
      const kir::Value total = std::accumulate(totals.begin() + 1, totals.end(), totals[0]);
      const Syms index = {first_column / block_.columns + sum % blocks, first_row / block_.rows};
      for (int64_t s = 0; s < std::ssize(stores_); ++s) {
        k_.store_element(stores_[s].value, index, total,
                         k_.all(Syms{sum - s * blocks, (s + 1) * blocks - 1 - sum}));
      }
    });
  });
}

}  // namespace pumice::kernels
