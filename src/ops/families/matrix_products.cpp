// Products of matrices, and their determinants.
#include <cmath>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/elementary.h"
#include "ops/families.h"
#include "ops/products.h"
#include "ops/reducers.h"

namespace pumice::ops {
namespace {

/// Each row of a determinant costs kernels of its own.
constexpr int64_t max_determinant_order = 256;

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
  const auto operand = [&](size_t input, std::string_view transposed) {
    const Tensor& x = call.input(input);
    if (!call.flag(transposed) || x.rank() < 2) return x;
    return transpose(b, x, concatenated(sequence(0, x.rank() - 2), {x.rank() - 1, x.rank() - 2}));
  };
  require(call.input(1).rank() == 2, "input 1 must be a matrix, but its shape is {}",
          call.input(1).shape());
  const Tensor result = matrix_product(b, operand(0, "transA"), operand(1, "transB"));
  if (call.has_input(2)) require_broadcasts_to(b, call.input(2), result.shape());
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  // Integers stay exact unless a factor is a fraction.
  const bool is_whole = alpha == std::floor(alpha) && beta == std::floor(beta);
  const auto real = [&](const Expr& e) { return is_whole ? widen(e) : to_real(e); };
  return b.map(result.shape(), [&](const Index& i) {
    Expr y = real(result(i)) * alpha;
    if (call.has_input(2) && beta != 0) y = y + real(call.input(2).broadcast(i)) * beta;
    return y.cast(call.input(0).dtype());
  });
}

Results lower_grouped_mat_mul(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(2);
  require(call.input(1).rank() == 3, "the weights must have rank 3, but are {}",
          call.input(1).shape());
  const Tensor w = call.flag("transB") ? transpose(b, call.input(1), {0, 2, 1}) : call.input(1);
  require_shape(b, x, {x.dim(0), w.dim(1)}, "the input");
  require_shape(b, indices, {x.dim(0), indices.dim(-1)}, "group_indices");
  if (call.has_input(3)) require_shape(b, call.input(3), {w.dim(0), w.dim(2)}, "the bias");
  require<InputError>(w.dim(0) != 0 || indices.is_empty(), "there is no group to choose");
  const auto group = [&](const Index& i) {
    return checked_nonnegative(indices({i[0], i[1]}), w.dim(0));
  };
  const Tensor sums = b.contract(
      {x.dim(0), indices.dim(1), w.dim(2)}, {w.dim(1)}, [&](const Index& i, const Index& k) {
        return std::pair(x({i[0], k[0]}), w.at({group(i), Expr::index(k[0]), Expr::index(i[2])}));
      });
  return b.map(sums.shape(), [&](const Index& i) {
    if (!call.has_input(3)) return sums(i).cast(x.dtype());
    return (sums(i) + widen(call.input(3).at({group(i), Expr::index(i[2])}))).cast(x.dtype());
  });
}

/// One step of Gaussian elimination with partial pivoting, on a stack of matrices. Returns what is
/// left of each, and the factor that its determinant loses.
std::pair<Tensor, Tensor> eliminate(Builder& b, const Tensor& a) {
  const Tensor sizes = b.map({a.dim(0), a.dim(1)}, [&](const Index& i) {
    return abs(a({i[0], i[1], 0}));
  });
  const Tensor pivots = position_of_extreme(b, ScalarOp::max, sizes, 1);
  const auto at = [&](const Index& i, const Expr& row, const Sym& column) {
    return a.at({Expr::index(i[0]), row, Expr::index(column)});
  };
  const Tensor rest = b.map({a.dim(0), a.dim(1) - 1, a.dim(2) - 1}, [&](const Index& i) {
    const Expr pivot = pivots({i[0], 0});
    const Expr row = select(equal(Expr::index(i[1] + 1), pivot), 0, Expr::index(i[1] + 1));
    const Expr ratio = select(equal(at(i, pivot, 0), 0), 0, at(i, row, 0) / at(i, pivot, 0));
    return at(i, row, i[2] + 1) - ratio * at(i, pivot, i[2] + 1);
  });
  return {rest, b.map({a.dim(0)}, [&](const Index& i) {
            const Expr pivot = pivots({i[0], 0});
            return select(equal(pivot, 0), at(i, pivot, 0), -at(i, pivot, 0));
          })};
}

Results lower_det(Builder& b, const Call& call) {
  b.keep_fp32();  // Elimination cancels digits, and the product soon outgrows fp16.
  const Tensor& x = float_input(call, 0);
  const int64_t order = b.fix(x.dim(-1));
  require(b.equal(x.dim(-2), order), "the matrices must be square, but the shape is {}", x.shape());
  require<UnsupportedError>(order <= max_determinant_order, "the order {} exceeds the limit of {}",
                            order, max_determinant_order);
  const Syms batch = sublist(x.shape(), 0, x.rank() - 2);
  Tensor rest = reshape(b, cast(b, x, widened(x.dtype())), {product(batch), order, order});
  Tensor result = filled(b, {product(batch)}, Expr::number(1, rest.dtype()));
  for (int64_t step = 0; step < order; ++step) {
    const auto [smaller, factor] = eliminate(b, rest);
    result = elementwise(b, {result, factor}, [](const Exprs& e) { return e[0] * e[1]; });
    rest = smaller;
  }
  return reshape(b, cast(b, result, x.dtype()), batch);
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
  operators["Det"] = lower_det;
  operators["Gemm"] = lower_gemm;
  operators["GroupedMatMul"] = lower_grouped_mat_mul;
  operators["MatMul"] = lower_mat_mul;
}

}  // namespace pumice::ops
