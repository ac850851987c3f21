// Contraction with plain multiply-adds, for fp32 and for devices without matrices.
#include "kernels/generators.h"
#include "kernels/register_tile.h"

namespace pumice::kernels {

kir::Kernel fma_kernel(const Task& task, const Contraction& contraction, const Tile& tile) {
  RegisterTile block(task, contraction, tile, Family::fma, DType::f32);
  const auto [lhs, rhs] = Staging::elements_of(block.access());
  kir::Values sums(tile.units_m * tile.units_n, block.writer().number(0, DType::f32));
  block.run(contraction.depth.size(), lhs, rhs, sums,
            [&](const kir::Values& rows, const kir::Values& columns) {
              for (size_t f = 0; f < sums.size(); ++f)
                sums[f] = fma(rows[f / columns.size()], columns[f % columns.size()], sums[f]);
            });
  return block.finish(sums);
}

}  // namespace pumice::kernels
