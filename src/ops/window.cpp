#include "ops/window.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/lists.h"

namespace pumice::ops {
namespace {

Ints read_list(const Call& call, std::string_view name, size_t length, int64_t least) {
  Ints values = call.ints(name, Ints(length, least));
  const auto is_valid = [&](int64_t value) { return value >= least && value <= INT32_MAX; };
  require(values.size() == length && std::ranges::all_of(values, is_valid),
          "{} is {}, but must be {} numbers of at least {}", name, values, length, least);
  return values;
}

std::string padding_mode(const Call& call) {
  return call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

void require_fits(Builder& b, const Syms& kernel, const Syms& input) {
  require(!kernel.empty() && kernel.size() == input.size(),
          "a kernel of {} does not fit an input whose spatial axes are {}", kernel, input);
  for (const Sym& extent : kernel) require(b.at_least(extent, 1), "the kernel {} is empty", kernel);
}

/// The number whose product with `a` is 1 modulo `m`. The two have no common factor.
int64_t modular_inverse(int64_t a, int64_t m) {
  int64_t inverse = 1;
  int64_t next = 0;
  for (int64_t rest = m; rest != 0; a = std::exchange(rest, a % rest)) {
    inverse = std::exchange(next, inverse - a / rest * next);
  }
  return (inverse % m + m) % m;
}

}  // namespace

Window::Window(Builder& b, const Call& call, const Tensor& x, Syms kernel_shape)
    : Window(b, call, sublist(x.shape(), x.axis(1) + 1, x.rank()), std::move(kernel_shape)) {}

Window::Window(Builder& b, const Call& call, Syms input_shape, Syms kernel_shape)
    : input(std::move(input_shape)), kernel(std::move(kernel_shape)) {
  require_fits(b, kernel, input);
  const size_t rank = kernel.size();
  strides = read_list(call, "strides", rank, 1);
  dilations = read_list(call, "dilations", rank, 1);
  const std::string mode = padding_mode(call);
  const Ints pads = mode == "NOTSET" ? read_list(call, "pads", 2 * rank, 0) : Ints(2 * rank);

  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = strides[axis];
    const Sym reach = (kernel[axis] - 1) * dilations[axis] + 1;
    Sym before = pads[axis];
    Sym after = pads[axis + rank];
    Sym length = (input[axis] + (stride - 1)) / stride;
    if (mode.starts_with("SAME")) {
      const Sym total = max((length - 1) * stride + reach - input[axis], 0);
      before = (mode == "SAME_UPPER" ? total : total + 1) / 2;
      after = total - before;
    } else {
      const bool rounds_up = call.flag("ceil_mode") && mode == "NOTSET";
      const Sym room = input[axis] + before + after - reach + (rounds_up ? stride - 1 : 0);
      require(b.at_least(room, 0), "the kernel {} is larger than the padded input {}", kernel,
              input);
      length = room / stride + 1;
      // A last window that would start beyond the input is dropped.
      if (rounds_up) length = min(length, (input[axis] + before - 1) / stride + 1);
    }
    pads_before.push_back(before);
    pads_after.push_back(after);
    output.push_back(length);
  }
}

Index Window::source(const Index& position, const Index& tap) const {
  Index result(input.size());
  for (size_t axis = 0; axis < result.size(); ++axis) {
    result[axis] = position[axis] * strides[axis] + tap[axis] * dilations[axis] - pads_before[axis];
  }
  return result;
}

Expr Window::in_input(const Index& source) const {
  Expr inside = ir::boolean(true);
  for (size_t axis = 0; axis < source.size(); ++axis) {
    inside = inside & ir::within(source[axis], input[axis]);
  }
  return inside;
}

Expr Window::in_padded_input(const Index& source) const {
  Expr inside = ir::boolean(true);
  for (size_t axis = 0; axis < source.size(); ++axis) {
    inside = inside & Expr::nonnegative(input[axis] + pads_after[axis] - 1 - source[axis]);
  }
  return inside;
}

Sym Phases::steps() const {
  const int64_t spacing = stride / std::gcd(stride, dilation);
  return (kernel + (spacing - 1)) / spacing;
}

Phases::Contribution Phases::at(const Sym& row, const Sym& phase, const Sym& step) const {
  // The taps of a phase solve tap * dilation = phase + pad_before, modulo the stride.
  const int64_t common = std::gcd(stride, dilation);
  const int64_t spacing = stride / common;
  const Sym target = phase + pad_before;
  const Sym first = target / common * modular_inverse(dilation / common, spacing) % spacing;
  const Sym tap = first + step * spacing;
  const Sym source = row + (target - first * dilation) / stride - step * (dilation / common);
  const Expr has_tap = Expr::nonnegative(-(target % common)) & ir::within(tap, kernel);
  return {tap, source, has_tap, has_tap & ir::within(source, input)};
}

std::vector<Phases> transposed_window(Builder& b, const Call& call, const Syms& input,
                                      const Syms& kernel) {
  require_fits(b, kernel, input);
  const size_t rank = kernel.size();
  const Ints strides = read_list(call, "strides", rank, 1);
  const Ints dilations = read_list(call, "dilations", rank, 1);
  const Ints extra = read_list(call, "output_padding", rank, 0);
  const Ints wanted = read_list(call, "output_shape", rank, 1);
  const std::string mode = padding_mode(call);
  const Ints pads = mode == "NOTSET" ? read_list(call, "pads", 2 * rank, 0) : Ints(2 * rank);

  std::vector<Phases> axes;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Sym full =
        (input[axis] - 1) * strides[axis] + (kernel[axis] - 1) * dilations[axis] + 1 + extra[axis];
    Sym before = pads[axis];
    Sym length = full - before - pads[axis + rank];
    if (call.has("output_shape") || mode.starts_with("SAME")) {
      length = call.has("output_shape") ? wanted[axis] : input[axis] * strides[axis];
      // An output_shape beyond the full result extends its end.
      const Sym total = call.has("output_shape") ? max(full - length, 0) : full - length;
      before = (mode == "SAME_UPPER" ? total : total + 1) / 2;
    }
    require(b.at_least(length, 1), "the pads {} leave nothing of the result", pads);
    axes.push_back({input[axis], kernel[axis], strides[axis], dilations[axis], before, length});
  }
  return axes;
}

}  // namespace pumice::ops
