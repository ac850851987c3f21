#include "ops/channels.h"

#include <algorithm>

#include "base/lists.h"
#include "ops/compose.h"

namespace pumice::ops {
namespace {

using Order = std::vector<int>;

constexpr std::string_view space = "DHW";

/// The two axes that come before the spatial ones in input `i`, or nothing.
std::string_view leading_names(std::string_view type, size_t i) {
  // A letter per input: x for an image, w for filters, t for filters that begin with their inputs.
  static const auto& roles =
      *new std::map<std::string_view, std::string_view>{{"AveragePool", "x"},
                                                        {"BatchNormalization", "x"},
                                                        {"CausalConvWithState", "xw.x"},
                                                        {"Conv", "xw"},
                                                        {"ConvInteger", "xw"},
                                                        {"ConvTranspose", "xt"},
                                                        {"DeformConv", "xwx.x"},
                                                        {"GlobalAveragePool", "x"},
                                                        {"GlobalLpPool", "x"},
                                                        {"GlobalMaxPool", "x"},
                                                        {"GroupNormalization", "x"},
                                                        {"InstanceNormalization", "x"},
                                                        {"LRN", "x"},
                                                        {"LpPool", "x"},
                                                        {"MaxPool", "x"},
                                                        {"MaxRoiPool", "x"},
                                                        {"MaxUnpool", "xx"},
                                                        {"QLinearConv", "x..w"},
                                                        {"RoiAlign", "x"}};
  const auto found = roles.find(type);
  const char role = found != roles.end() && i < found->second.size() ? found->second[i] : '.';
  return role == 'x' ? "NC" : role == 'w' ? "OI" : role == 't' ? "IO" : "";
}

/// The axis that stands for `leading[place]`, among those that are `left`.
int find_axis(const std::string& names, std::string_view leading, int place, const Order& left) {
  const char wanted = leading[place];
  if (contains(names, wanted)) return static_cast<int>(names.find(wanted));
  // Any letter will do for the batch, since nothing depends on what it counts.
  Order stand_ins = left;
  std::erase_if(stand_ins, [&](int axis) {
    return wanted == 'N' ? contains(space, names[axis]) : names[axis] != '*';
  });
  if (contains(stand_ins, place)) return place;
  require<LayoutError>(!stand_ins.empty(), "the axes {} have no {}", names, std::string(1, wanted));
  return place == 0 ? stand_ins.front() : stand_ins.back();
}

/// The axes in ONNX's order. Spatial ones go as in `spatial`, or else as in DHW, or else stay.
Order onnx_order(const std::string& names, std::string_view leading, std::string_view spatial) {
  Order left = sequence(0, static_cast<int>(names.size()));
  std::erase_if(left, [&](int axis) { return contains(leading, names[axis]); });
  Order order(2);
  for (const int place : {1, 0}) {
    order[place] = find_axis(names, leading, place, left);
    std::erase(left, order[place]);
  }
  for (const std::string_view letters : {space, spatial}) {
    const auto is_listed = [&](int axis) { return contains(letters, names[axis]); };
    if (contains(letters, '*') || !std::ranges::all_of(left, is_listed)) continue;
    std::ranges::sort(left, {}, [&](int axis) { return letters.find(names[axis]); });
  }
  return concatenated(order, left);
}

Order inverse(const Order& order) {
  Order result(order.size());
  for (int i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
  return result;
}

/// `lowering` between transposes. They are views, which fusion folds into its loads and stores.
Lowering reordered(Lowering lowering, std::map<size_t, Order> orders) {
  return [lowering = std::move(lowering), orders = std::move(orders)](Builder& b, Call call) {
    for (const auto& [i, order] : orders) call.replace_input(i, transpose(b, call.input(i), order));
    Results results = lowering(b, call);
    if (!orders.contains(0)) return results;
    for (Tensor& result : results.tensors) {
      if (result.rank() == call.input(0).rank())
        result = transpose(b, result, inverse(orders.at(0)));
    }
    return results;
  };
}

}  // namespace

std::string expected_names(const Operation& operation, size_t i, int rank) {
  const std::string_view leading = leading_names(operation.type, i);
  if (leading.empty() || rank < 2 || rank > 5) return "";
  return message("{}{}", leading, space.substr(5 - rank));
}

Lowering lowering_by_names(const Operation& operation, const NamedInputs& inputs) {
  std::map<size_t, Order> orders;
  std::string spatial;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string_view leading = leading_names(operation.type, i);
    const std::string& names = inputs[i].names;
    if (leading.empty() || names.size() < 2) continue;
    const Order order = onnx_order(names, leading, spatial);
    for (size_t axis = 2; axis < order.size() && i == 0; ++axis) spatial += names[order[axis]];
    if (!std::ranges::is_sorted(order)) orders.emplace(i, order);
  }
  return orders.empty() ? Lowering() : reordered(lowering_of(operation.type), std::move(orders));
}

}  // namespace pumice::ops
