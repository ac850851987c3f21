#include "ops/window.h"

#include <algorithm>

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

}  // namespace

Window::Window(Builder& b, const Call& call, const Tensor& x, Syms kernel_shape)
    : kernel(std::move(kernel_shape)) {
  const size_t rank = kernel.size();
  require(rank > 0 && rank + 2 == x.shape().size(), "a kernel of {} does not fit an input of {}",
          kernel, x.shape());
  input = sublist(x.shape(), 2, rank + 2);
  strides = read_list(call, "strides", rank, 1);
  dilations = read_list(call, "dilations", rank, 1);
  const std::string mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  const Ints pads = mode == "NOTSET" ? read_list(call, "pads", 2 * rank, 0) : Ints(2 * rank);

  for (size_t axis = 0; axis < rank; ++axis) {
    require(b.at_least(kernel[axis], 1), "the kernel {} is empty", kernel);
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

}  // namespace pumice::ops
