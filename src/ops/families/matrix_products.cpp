// MatMul and Gemm.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/products.h"

namespace pumice::ops {
namespace {

/// The product over the last two axes, in at least 32 bits. The others broadcast.
Tensor multiply(Builder& b, const Tensor& x, const Tensor& y) {
  require(b.equal(x.dim(-1), y.dim(-2)), "shape mismatch: cannot multiply {} by {}", x.shape(),
          y.shape());
  const Syms batch =
      broadcast_shapes(b, sublist(x.shape(), 0, x.rank() - 2), sublist(y.shape(), 0, y.rank() - 2));
  const int row = static_cast<int>(batch.size());
  const Sym depth = y.dim(-2).is_constant() ? y.dim(-2) : x.dim(-1);
  return b.contract(
      concatenated(batch, {x.dim(-2), y.dim(-1)}), {depth}, [&](const Index& i, const Index& k) {
        return std::pair(x.broadcast(with(i, row + 1, k[0])), y.broadcast(with(i, row, k[0])));
      });
}

Results lower_mat_mul(Builder& b, const Call& call) {
  return cast(b, matrix_product(b, call.input(0), call.input(1)), call.input(0).dtype());
}

Results lower_gemm(Builder& b, const Call& call) {
  const auto matrix = [&](size_t input, std::string_view transposed) {
    const Tensor& x = call.input(input);
    require(x.rank() == 2, "input {} must be a matrix, but its shape is {}", input, x.shape());
    return call.flag(transposed) ? transpose(b, x, {1, 0}) : x;
  };
  const Tensor result = multiply(b, matrix(0, "transA"), matrix(1, "transB"));
  if (call.has_input(2)) require_broadcasts_to(b, call.input(2), result.shape());
  const double beta = call.real("beta", 1);
  return b.map(result.shape(), [&](const Index& i) {
    Expr y = result(i) * call.real("alpha", 1);
    if (call.has_input(2) && beta != 0) y = y + widen(call.input(2).broadcast(i)) * beta;
    return y.cast(call.input(0).dtype());
  });
}

}  // namespace

Tensor matrix_product(Builder& b, const Tensor& x, const Tensor& y) {
  const Tensor result = multiply(b, x.rank() == 1 ? reshape(b, x, {1, x.dim(0)}) : x,
                                 y.rank() == 1 ? reshape(b, y, {y.dim(0), 1}) : y);
  std::vector<int> added;
  if (x.rank() == 1) added.push_back(result.rank() - 2);
  if (y.rank() == 1) added.push_back(result.rank() - 1);
  return drop_axes(b, result, added);
}

void add_matrix_products(Registry& operators) {
  operators["Gemm"] = lower_gemm;
  operators["MatMul"] = lower_mat_mul;
}

}  // namespace pumice::ops
