// Einsum, as one contraction for each operand after the first.
#include <algorithm>
#include <map>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/limits.h"

namespace pumice::ops {
namespace {

/// A label for each axis: its letter, or for an axis of an ellipsis, its negative position from
/// the end. So sorted labels are in the order of an implicit output.
using Labels = std::vector<int>;

/// Each operand looks through the labels of all the later ones.
constexpr size_t max_operands = 256;

struct Operand {
  Tensor tensor;
  Labels labels;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

int count_letters(std::string_view term) {
  return static_cast<int>(std::ranges::count_if(term, is_letter));
}

/// An ellipsis stands for `unnamed` axes.
Labels parse_term(std::string_view term, int unnamed) {
  require_rank(count_letters(term));
  Labels labels;
  const size_t ellipsis = term.find("...");
  for (size_t k = 0; k < term.size(); k += k == ellipsis ? 3 : 1) {
    require(k == ellipsis || is_letter(term[k]), "the term '{}' is malformed", term);
    labels =
        concatenated(std::move(labels), k == ellipsis ? sequence(-unnamed, 0) : Labels{term[k]});
  }
  return labels;
}

struct Equation {
  Equation(std::string text, const Tensors& inputs) {
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    std::string_view terms = std::string_view(text).substr(0, arrow);
    require(std::ranges::count(terms, ',') + 1 == std::ssize(inputs),
            "the equation '{}' does not have {} operands", text, inputs.size());
    Labels all;
    int unnamed = 0;
    for (const Tensor& input : inputs) {
      const std::string_view term = terms.substr(0, terms.find(','));
      terms.remove_prefix(std::min(term.size() + 1, terms.size()));
      operands.push_back({input, parse_term(term, input.rank() - count_letters(term))});
      require(std::ssize(operands.back().labels) == input.rank(),
              "the term '{}' does not fit the shape {}", term, input.shape());
      unnamed = std::max(unnamed, input.rank() - count_letters(term));
      all = concatenated(all, operands.back().labels);
    }
    output = arrow == std::string::npos ? implicit_output(all)
                                        : parse_term(text.substr(arrow + 2), unnamed);
    for (const int label : output) {
      require(contains(all, label) && std::ranges::count(output, label) == 1,
              "the output of '{}' repeats a letter, or has one that no operand has", text);
    }
  }

  static Labels implicit_output(Labels all) {
    std::ranges::sort(all);
    Labels output;
    for (const int label : all) {
      if (label < 0 || std::ranges::count(all, label) == 1) add_unique(output, label);
    }
    return output;
  }

  std::vector<Operand> operands;
  Labels output;
};

/// Multiplies one or two operands, and sums over every label but `kept`.
Operand sum_product(Builder& b, const std::vector<Operand>& factors, const Labels& kept) {
  std::map<int, Syms> extents;
  Labels summed;
  for (const auto& [tensor, labels] : factors) {
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const Sym& first = tensor.dim(std::ranges::find(labels, labels[axis]) - labels.begin());
      require(b.equal(first, tensor.dim(axis)), "a diagonal of {} needs axes of one size",
              tensor.shape());
      extents[labels[axis]] = broadcast_shapes(b, extents[labels[axis]], {tensor.dim(axis)});
      if (!contains(kept, labels[axis])) add_unique(summed, labels[axis]);
    }
  }
  const auto shape_of = [&](const Labels& labels) {
    return map_each(labels, [&](int label) { return extents.at(label)[0]; });
  };
  const Labels order = concatenated(kept, summed);
  const auto element = [&](const Operand& operand, const Index& i, const Index& r) {
    const Index all = concatenated(i, r);
    return operand.tensor.broadcast(map_each(operand.labels, [&](int label) {
      return all[std::ranges::find(order, label) - order.begin()];
    }));
  };
  const auto first = [&](const Index& i, const Index& r) {
    return widen(element(factors[0], i, r));
  };
  const auto both = [&](const Index& i, const Index& r) {
    return std::pair(first(i, r), widen(element(factors[1], i, r)));
  };
  const Syms shape = shape_of(kept);
  if (factors.size() == 1) return {b.reduce(ScalarOp::add, shape, shape_of(summed), first), kept};
  return {b.contract(shape, shape_of(summed), both), kept};
}

/// Those of `labels` that the output or an operand from `first` on has, each once.
Labels still_needed(const Equation& equation, size_t first, const Labels& labels) {
  Labels later = equation.output;
  for (size_t k = first; k < equation.operands.size(); ++k)
    later = concatenated(later, equation.operands[k].labels);
  Labels needed;
  for (const int label : labels) {
    if (contains(later, label)) add_unique(needed, label);
  }
  return needed;
}

Results lower_einsum(Builder& b, const Call& call) {
  require<UnsupportedError>(call.input_count() <= max_operands,
                            "{} operands exceed the limit of {}", call.input_count(), max_operands);
  const Equation equation(call.attribute<std::string>("equation"), call.inputs());
  const DType dtype = call.input(0).dtype();
  Operand result = equation.operands[0];
  for (size_t k = 1; k < equation.operands.size(); ++k) {
    const Operand& next = equation.operands[k];
    require(next.tensor.dtype() == dtype, "type mismatch: {} and {}", dtype, next.tensor.dtype());
    result = sum_product(b, {result, next},
                         still_needed(equation, k + 1, concatenated(result.labels, next.labels)));
  }
  return cast(b, sum_product(b, {result}, equation.output).tensor, dtype);
}

}  // namespace

void add_einsum(Registry& operators) { operators["Einsum"] = lower_einsum; }

}  // namespace pumice::ops
