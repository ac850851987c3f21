#include "ops/fourier.h"

#include <cmath>
#include <numbers>

#include "base/integers.h"
#include "base/lists.h"
#include "ops/compose.h"

namespace pumice::ops {
namespace {

/// Up to this length a transform is one product with a matrix, of at most 4 MiB in fp32.
constexpr int64_t max_direct_length = 512;
/// The host computes so many roots of unity. More are products of two tables.
constexpr int64_t max_table_length = 4096;
constexpr int64_t max_length = int64_t{1} << 24;

/// The sine of `part / whole` of a turn: exactly 0 or 1 where it should be, and as symmetric.
double sine_of_turn(int64_t part, int64_t whole) {
  const int64_t halves = 2 * floor_mod(part, whole);
  const int64_t rest = halves % whole;
  const double angle = std::numbers::pi * static_cast<double>(std::min(rest, whole - rest));
  return std::sin(angle / static_cast<double>(whole)) * (halves < whole ? 1 : -1);
}

/// The greatest divisor up to the square root.
int64_t smaller_factor(int64_t n) {
  auto factor = static_cast<int64_t>(std::sqrt(n));
  while (n % factor != 0) --factor;
  return factor;
}

/// `index` with its last `count` coordinates replaced.
Syms ending_in(const Syms& index, size_t count, const Syms& end) {
  return concatenated(sublist(index, 0, index.size() - count), end);
}

/// What part `from` of a complex number adds to part `to` of its product with `w[at]`, per unit.
Expr coefficient(const Tensor& w, const Sym& at, const Sym& from, const Sym& to) {
  const Expr magnitude = w({at, (from + to) % 2});
  return select(Expr::nonnegative(to - from), magnitude, -magnitude);
}

/// Part `to` of `x[index] * w[at]`. The last coordinate of `index` is ignored.
Expr times(const Tensor& x, const Index& index, const Tensor& w, const Sym& at, const Sym& to) {
  const auto term = [&](int64_t from) {
    return x(ending_in(index, 1, {from})) * coefficient(w, at, from, to);
  };
  return x.dim(-1) == 1 ? term(0) : term(0) + term(1);
}

class Transformer {
 public:
  Transformer(Builder& b, DType dtype, int64_t sign) : b_(b), dtype_(dtype), sign_(sign) {}

  Tensor transform(const Tensor& x, int64_t bins) const {
    const int64_t length = x.dim(-2).constant();
    if (length <= max_direct_length) return directly(x, length, bins);
    const int64_t factor = smaller_factor(length);
    return factor > 1 ? by_factors(x, length / factor, factor, bins) : by_chirps(x, length, bins);
  }

 private:
  /// [count, 2]: the unit numbers at `n * step / whole` of a turn, in the transform's direction.
  Tensor tabulated(int64_t count, int64_t step, int64_t whole) const {
    Array table = b_.new_table(dtype_, {count, 2});
    for (int64_t i = 0; i < table.size(); ++i) {
      const int64_t turned = sign_ * step * (i / 2);
      const double value = sine_of_turn(4 * turned + (i % 2 == 0 ? whole : 0), 4 * whole);
      write_element(table, i, convert(Scalar::from_real(value), DType::f64, dtype_));
    }
    return b_.constant(table);
  }

  /// [count, 2]: the roots of unity.
  Tensor roots(int64_t count) const {
    if (count <= max_table_length) return tabulated(count, 1, count);
    const Tensor coarse = tabulated(ceil_div(count, max_table_length), max_table_length, count);
    const Tensor fine = tabulated(max_table_length, 1, count);
    return b_.map({count, 2}, [&](const Index& i) {
      return times(coarse, {i[0] / max_table_length, 0}, fine, i[0] % max_table_length, i[1]);
    });
  }

  Tensor directly(const Tensor& x, int64_t length, int64_t bins) const {
    const Tensor w = roots(length);
    const int axis = x.axis(-2);
    return b_.contract(ending_in(x.shape(), 2, {bins, 2}), {x.dim(-1), length},
                       [&](const Index& i, const Index& r) {
                         return std::pair(x(ending_in(i, 2, {r[1], r[0]})),
                                          coefficient(w, i[axis] * r[1] % length, r[0], i.back()));
                       });
  }

  /// Cooley and Tukey: the signal is a matrix, whose columns and then rows are transformed.
  Tensor by_factors(const Tensor& x, int64_t rows, int64_t columns, int64_t bins) const {
    const int axis = x.axis(-2);
    const Tensor by_column =
        b_.map(ending_in(x.shape(), 2, {columns, rows, x.dim(-1)}), [&](const Index& i) {
          return x(ending_in(i, 3, {i[axis + 1] * columns + i[axis], i.back()}));
        });
    const Tensor halfway = transform(by_column, rows);
    const Tensor w = roots(rows * columns);
    const Tensor by_row = b_.map(ending_in(x.shape(), 2, {rows, columns, 2}), [&](const Index& i) {
      const Index source = ending_in(i, 3, {i[axis + 1], i[axis], 0});
      return times(halfway, source, w, i[axis] * i[axis + 1], i.back());
    });
    const Tensor y = transform(by_row, ceil_div(bins, rows));
    return b_.map(ending_in(x.shape(), 2, {bins, 2}), [&](const Index& i) {
      return y(ending_in(i, 2, {i[axis] % rows, i[axis] / rows, i.back()}));
    });
  }

  /// Bluestein, for a prime length: a convolution with a chirp, done by transforms that do factor.
  Tensor by_chirps(const Tensor& x, int64_t length, int64_t bins) const {
    const int axis = x.axis(-2);
    const int64_t padded = ceil_power_of_two(2 * length - 1);
    const Syms shape = ending_in(x.shape(), 2, {padded, 2});
    const Tensor w = roots(2 * length);
    const auto at_square_of = [&](const Sym& n, const Sym& part) {
      const Expr wide = Expr::index(n).cast(DType::i64);
      const Expr root = wide * wide % static_cast<double>(2 * length);
      return w.at({root.cast(DType::i32), Expr::index(part)});
    };
    const Tensor chirp =
        b_.map({length, 2}, [&](const Index& i) { return at_square_of(i[0], i[1]); });
    const Tensor filter = b_.map({padded, 2}, [&](const Index& i) {
      const Expr part = at_square_of(min(i[0], padded - i[0]), i[1]);
      return select(Expr::nonnegative(-i[1]), part, -part);
    });
    const Tensor signal = b_.map(shape, [&](const Index& i) {
      return select(ir::within(i[axis], length), times(x, i, chirp, i[axis], i.back()), 0);
    });
    const Tensor spectrum = transform(signal, padded);
    const Tensor response = transform(filter, padded);
    const Tensor filtered = b_.map(shape, [&](const Index& i) {
      return times(spectrum, i, response, i[axis], i.back()) * (1.0 / static_cast<double>(padded));
    });
    const Tensor y = Transformer(b_, dtype_, -sign_).transform(filtered, bins);
    return b_.map(y.shape(), [&](const Index& i) { return times(y, i, chirp, i[axis], i.back()); });
  }

  Builder& b_;
  DType dtype_;
  int64_t sign_;
};

}  // namespace

Tensor fourier_transform(Builder& b, const Tensor& x, int64_t bins, bool inverse) {
  if (x.is_empty())
    return filled(b, ending_in(x.shape(), 2, {bins, 2}), Expr::number(0, x.dtype()));
  require<UnsupportedError>(x.dim(-2).constant() <= max_length,
                            "a transform of length {} exceeds the limit of {}", x.dim(-2),
                            max_length);
  return Transformer(b, x.dtype(), inverse ? 1 : -1).transform(x, bins);
}

}  // namespace pumice::ops
