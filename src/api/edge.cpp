#include "api/edge.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "ir/notation.h"
#include "ops/model.h"

namespace pumice {
namespace {

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const std::vector<int>& order) {
  return order.empty() ? items : map_each(order, [&](int axis) { return items[axis]; });
}

std::string onnx_names(size_t rank) { return ir::onnx_axis_names(static_cast<int>(rank)); }

}  // namespace

Edge::Edge(const Port& port, const Layout& wanted) : own_(port), port_(port) {
  if (!wanted.is_any()) port_.layout = wanted;
  if (port_.layout.is_any()) return;
  try {
    const std::string own = names(port.shape ? port.shape->size() : port_.layout.axes().size());
    order_ = ir::axis_order(port_.layout, own);
    host_encoding_ = runtime::Encoding::of({ir::Layout::ordered(order_)});
    device_encoding_ = runtime::Encoding::of({ir::layout_of(port_.layout, own)});
  } catch (const LayoutError&) {
    rethrow_with_context(message("'{}'", port.name));
  }
  if (port.shape) port_.shape = permuted(*port.shape, order_);
}

std::string Edge::names(size_t rank) const {
  const std::string known = own_.layout.is_any() ? onnx_names(rank) : own_.layout.names();
  return known.empty() ? std::string(rank, '*') : known;
}

std::vector<int> Edge::axes_of(const TensorData& tensor) const {
  const size_t rank = tensor.shape.size();
  std::vector<int> by_place = order_.size() == rank ? order_ : sequence(0, static_cast<int>(rank));
  const std::string given = tensor.layout.names();
  const std::string own = names(rank);
  if (own.size() != rank || given.find_first_not_of('*') == std::string::npos) return by_place;
  if (given.find_first_not_of(own + '*') == std::string::npos)
    return ir::axis_order(tensor.layout, own);
  // ONNX's names are only a convention, so only declared ones can clash.
  for (size_t i = 0; i < rank && !own_.layout.is_any() && given != onnx_names(rank); ++i) {
    const char name = own[by_place[i]];
    require<LayoutError>(name == given[i] || name == '*' || given[i] == '*',
                         "'{}' is {}, but its tensor is {}", own_.name, port_.layout,
                         tensor.layout);
  }
  return by_place;
}

bool Edge::fits(const Shape& shape) const {
  const auto agrees = [](int64_t size, const Dimension& axis) {
    return axis.size.value_or(size) == size;
  };
  return (order_.empty() || order_.size() == shape.size()) &&
         (!own_.shape || std::ranges::equal(shape, *own_.shape, agrees));
}

void Edge::require_fit(DType dtype, bool has_type, const Shape& shape) const {
  if (has_type && fits(shape)) return;
  fail<InputError>("input '{}' has the wrong {}: it is {}{}, but must be {}", port_.name,
                   has_type ? "shape" : "type", dtype, in_callers_order(shape),
                   ops::describe(port_));
}

runtime::Operand Edge::input(const Array& array) const {
  runtime::Operand operand = {array.dtype(), array.shape(), host_encoding_, {}, array};
  for (size_t i = 0; i < order_.size() && order_.size() == operand.shape.size(); ++i)
    operand.shape[order_[i]] = array.shape()[i];
  require_fit(array.dtype(), array.dtype() == own_.dtype, operand.shape);
  return operand;
}

runtime::Operand Edge::input(const TensorData& tensor) const {
  runtime::Operand operand = tensor.operand(axes_of(tensor));
  operand.dtype = own_.dtype.value();
  operand.encoding = encoding_of(tensor);
  require_fit(tensor.dtype, operand.encoding.can_stand_for(operand.dtype), operand.shape);
  return operand;
}

TensorData Edge::output(const runtime::Operand& result) const {
  const std::string usual = onnx_names(result.shape.size());
  return {.dtype = result.dtype,
          .shape = in_callers_order(result.shape),
          .layout = port_.layout.is_any() && !usual.empty() ? Layout(usual) : port_.layout,
          .backing = result.backing};
}

runtime::Encoding Edge::encoding_of(const TensorData& tensor) const {
  runtime::Encoding encoding = tensor.operand(axes_of(tensor)).encoding;
  if (tensor.dtype == own_.dtype) return encoding;
  encoding.dtype = tensor.dtype;
  encoding.quantization = tensor.quantization;
  return encoding;
}

TensorData Edge::fitted(const TensorData& tensor, const Shape& result) const {
  const std::vector<int> axes = axes_of(tensor);
  const Shape held = tensor.operand(axes).shape;
  if (held == result) return tensor;
  require<InputError>(held.size() == result.size() && fits(held),
                      "output '{}' has the shape {}, but its tensor has {}", port_.name,
                      in_callers_order(result), in_callers_order(held));
  try {
    return tensor.resized(permuted(result, axes));
  } catch (const InputError&) {
    rethrow_with_context(message("output '{}'", port_.name));
  }
}

Shape Edge::in_callers_order(const Shape& shape) const {
  return shape.size() == order_.size() ? permuted(shape, order_) : shape;
}

}  // namespace pumice
