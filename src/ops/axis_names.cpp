#include "ops/axis_names.h"

#include <algorithm>

#include "base/lists.h"
#include "ops/call.h"

namespace pumice::ops {
namespace {

using Names = std::vector<std::string>;

struct Use {
  const std::string& type;
  /// For the attributes alone.
  Call call;
  const NamedInputs& inputs;
  const Syms& shape;

  const NamedInput& first() const { return inputs.at(0); }
  const NamedInput& right_factor() const { return inputs.at(type == "QLinearMatMul" ? 3 : 1); }
};

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return contains(types, type);
}

bool is_matrix_product(std::string_view type) {
  return is_one_of(type, {"MatMul", "MatMulInteger", "QLinearMatMul"});
}

/// Whether the operator lays its inputs over each other, aligned from the right.
bool overlays(std::string_view type) {
  if (is_one_of(type, {"Concat", "Map", "Reduce"})) return true;
  const auto found = registry().find(type);
  return found != registry().end() && found->second.elementwise.has_value();
}

/// Whether the result's axes are not those of the first input, even if they are as many.
bool has_new_axes(std::string_view type) {
  return is_one_of(type, {"AffineGrid", "ConstantOfShape", "GRU", "GatherND", "LSTM", "Multinomial",
                          "NonZero", "RNN", "Shape", "TfIdfVectorizer", "Unique"});
}

std::string all_but_last(const std::string& names, size_t count) {
  return names.substr(0, names.size() - std::min(count, names.size()));
}

/// The names that the operator broadcasts against each other.
Names overlaid(const Use& use) {
  if (is_matrix_product(use.type) && use.inputs.size() > (use.type == "QLinearMatMul" ? 3U : 1U)) {
    return {all_but_last(use.first().names, 2), all_but_last(use.right_factor().names, 2)};
  }
  return overlays(use.type) ? map_each(use.inputs, [](const NamedInput& x) { return x.names; })
                            : Names();
}

/// Where letters differ, the longest list decides, and then the first.
std::string overlay(Names all) {
  std::ranges::stable_sort(all, std::greater(), &std::string::size);
  std::string result = all.empty() ? "" : all[0];
  for (const std::string& names : all) {
    const size_t start = result.size() - names.size();
    for (size_t i = 0; i < names.size(); ++i) {
      if (result[start + i] == '*') result[start + i] = names[i];
    }
  }
  return result;
}

/// The axes in input 1, if they are a constant. No input is no axes.
std::optional<Ints> given_axes(const Use& use) {
  if (use.inputs.size() < 2 || (use.inputs[1].shape.empty() && !use.inputs[1].constant)) {
    return Ints();
  }
  const std::optional<Array>& array = use.inputs[1].constant;
  if (!array) return std::nullopt;
  return map_each(sequence(0, static_cast<int>(array->size())),
                  [&](int i) { return read_element(*array, i).integer(); });
}

std::string without(std::string names, const Ints& axes) {
  const int rank = static_cast<int>(names.size());
  for (const int64_t axis : axes) names[normalize_axis(axis, rank)] = ' ';
  std::erase(names, ' ');
  return names;
}

/// An axis keeps its name if the reshape leaves it whole.
std::string reshaped(const NamedInput& x, const Syms& shape) {
  const std::span<const Sym> from = x.shape;
  const std::span<const Sym> to = shape;
  const auto is_same_axis = [&](size_t i, size_t j) {
    return from[i] == to[j] && (product(from.first(i)) == product(to.first(j)) ||
                                product(from.subspan(i)) == product(to.subspan(j)));
  };
  std::string names(to.size(), '*');
  size_t next = 0;
  for (size_t j = 0; j < to.size(); ++j) {
    for (size_t i = next; i < from.size(); ++i) {
      if (!is_same_axis(i, j)) continue;
      names[j] = x.names[i];
      next = i + 1;
      break;
    }
  }
  return names;
}

std::string transposed(const Use& use) {
  const std::string& names = use.first().names;
  if (!use.call.has("perm")) return {names.rbegin(), names.rend()};
  std::string result;
  for (const int64_t axis : use.call.ints("perm")) {
    result += names[normalize_axis(axis, static_cast<int>(names.size()))];
  }
  return result;
}

std::string squeezed(const Use& use) {
  const Ints axes = given_axes(use).value_or(Ints());
  return axes.empty() ? reshaped(use.first(), use.shape) : without(use.first().names, axes);
}

std::string unsqueezed(const Use& use) {
  const std::optional<Ints> axes = given_axes(use);
  if (!axes) return "";
  const int rank = static_cast<int>(use.shape.size());
  std::vector<int> places = map_each(*axes, [&](int64_t a) { return normalize_axis(a, rank); });
  std::ranges::sort(places);
  std::string names = use.first().names;
  for (const int place : places) names.insert(place, "*");
  return names;
}

std::string reduced(const Use& use) {
  std::string names = use.type == "Reduce" ? overlay(overlaid(use)) : use.first().names;
  if (names.size() == use.shape.size()) return names;
  if (use.type == "Reduce") return without(names, use.call.ints("axes"));
  if (use.type.starts_with("Arg")) return without(names, {use.call.integer("axis", 0)});
  return without(names, given_axes(use).value_or(Ints()));
}

std::string multiplied(const Use& use) {
  const std::string& left = use.first().names;
  const std::string& right = use.right_factor().names;
  if (use.type == "Gemm") {
    return {left[use.call.flag("transA") ? 1 : 0], right[use.call.flag("transB") ? 0 : 1]};
  }
  std::string names = overlay(overlaid(use));
  if (left.size() > 1) names += left[left.size() - 2];
  if (right.size() > 1) names += right.back();
  return names;
}

std::string gathered(const Use& use) {
  std::string names = use.first().names;
  const int axis = normalize_axis(use.call.integer("axis", 0), static_cast<int>(names.size()));
  // A plain list of indices picks along the axis, which stays what it was.
  return use.inputs[1].names == "*" ? names : names.replace(axis, 1, use.inputs[1].names);
}

/// For an equation that spells out every axis.
std::string summed_by_equation(const Use& use) {
  std::string equation = use.call.attribute<std::string>("equation");
  std::erase_if(equation, [](char c) { return c == ' ' || c == ','; });
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || contains(equation, '.')) return "";
  const std::string given = join(map_each(use.inputs, [](const auto& x) { return x.names; }), "");
  std::string names;
  for (const char label : equation.substr(arrow + 2)) {
    names += '*';
    for (size_t i = 0; i < given.size() && names.back() == '*'; ++i) {
      if (equation[i] == label) names.back() = given[i];
    }
  }
  return names;
}

/// Names of another number than the result has axes count as none.
std::string carried_names(const Use& use) {
  const std::string& type = use.type;
  if (use.inputs.empty() || has_new_axes(type)) return "";
  if (type.starts_with("Reduce") || type.starts_with("Arg")) return reduced(use);
  if (overlays(type)) return overlay(overlaid(use));
  if (is_matrix_product(type) || type == "Gemm") return multiplied(use);
  if (type == "Reshape" || type == "Flatten") return reshaped(use.first(), use.shape);
  if (type == "Expand") return overlay({use.first().names, std::string(use.shape.size(), '*')});
  if (type == "Transpose") return transposed(use);
  if (type == "Squeeze") return squeezed(use);
  if (type == "Unsqueeze") return unsqueezed(use);
  if (type == "Gather") return gathered(use);
  if (type == "Einsum") return summed_by_equation(use);
  return use.first().names;
}

}  // namespace

std::string result_names(const Operation& operation, const NamedInputs& inputs, const Syms& shape) {
  std::string names = carried_names({operation.type, Call(operation, {}), inputs, shape});
  if (names.size() != shape.size()) names.assign(shape.size(), '*');
  // A matrix times its own transpose has one letter twice. The first keeps it.
  for (size_t axis = 0; axis < names.size(); ++axis) {
    if (names.find(names[axis]) < axis) names[axis] = '*';
  }
  return names;
}

void require_names_agree(const Operation& operation, const NamedInputs& inputs) {
  const Names all = overlaid({operation.type, Call(operation, {}), inputs, Syms()});
  const std::string result = overlay(all);
  for (const std::string& names : all) {
    for (size_t back = 1; back <= names.size(); ++back) {
      const std::string own(1, names[names.size() - back]);
      const std::string other(1, result[result.size() - back]);
      require<LayoutError>(own == "*" || own == other,
                           "the axes {} and {} do not line up: {} meets {}. Transpose one of them, "
                           "or name its axes anew",
                           result, names, other, own);
    }
  }
}

}  // namespace pumice::ops
