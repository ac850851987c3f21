// One use of an operator, as its lowering sees it, and the registry of lowerings.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ops/builder.h"
#include "ops/model.h"

namespace pumice::ops {

using Ints = std::vector<int64_t>;

/// A missing input, or a missing or mistyped attribute, is a ModelError.
class Call {
 public:
  Call(const Operation& operation, std::vector<std::optional<Tensor>> inputs,
       std::map<size_t, Tensors> sequences = {})
      : operation_(operation), inputs_(std::move(inputs)), sequences_(std::move(sequences)) {}

  const Operation& operation() const { return operation_; }

  size_t input_count() const { return inputs_.size(); }
  /// Whether that input is a tensor: not left out, an empty optional, or a sequence.
  bool has_input(size_t i) const { return i < inputs_.size() && inputs_[i].has_value(); }
  const Tensor& input(size_t i) const;
  /// All of them, and at least one.
  Tensors inputs() const;
  void replace_input(size_t i, Tensor tensor) { inputs_.at(i) = std::move(tensor); }
  bool is_sequence(size_t i) const { return sequences_.contains(i); }
  const Tensors& sequence(size_t i) const;

  size_t output_count() const { return operation_.outputs.size(); }
  bool wants_output(size_t i) const { return i < output_count() && !operation_.outputs[i].empty(); }

  bool has(std::string_view attribute) const { return operation_.attributes.contains(attribute); }

  template <class T>
  const T& attribute(std::string_view name) const {
    const auto found = operation_.attributes.find(name);
    require(found != operation_.attributes.end(), "the attribute '{}' is missing", name);
    const T* value = std::get_if<T>(&found->second);
    require(value != nullptr, "the attribute '{}' has the wrong type", name);
    return *value;
  }

  int64_t integer(std::string_view name, int64_t fallback) const { return get(name, fallback); }
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  double real(std::string_view name, double fallback) const { return get(name, fallback); }
  Ints ints(std::string_view name, const Ints& fallback = {}) const { return get(name, fallback); }
  /// One of `choices`; the first if the attribute is absent.
  std::string choice(std::string_view name, const std::vector<std::string>& choices) const;

 private:
  template <class T>
  T get(std::string_view name, const T& fallback) const {
    return has(name) ? attribute<T>(name) : fallback;
  }

  const Operation& operation_;
  std::vector<std::optional<Tensor>> inputs_;
  std::map<size_t, Tensors> sequences_;
};

/// An operator's outputs: one tensor, or a list.
struct Results {
  Results(Tensor tensor) : tensors{std::move(tensor)} {}  // NOLINT(google-explicit-constructor)
  Results(Tensors list) : tensors(std::move(list)) {}     // NOLINT(google-explicit-constructor)

  /// One output that is a sequence, and one that is an empty optional.
  static Results sequence(Tensors elements);
  static Results nothing();

  Tensors tensors;
  Form form = Form::tensor;
};

/// An entry of the registry.
struct Operator {
  /// Lists of words, as ops/signatures.h describes them.
  struct Parameters {
    std::string_view inputs;
    std::string_view attributes;
  };

  Operator() = default;
  template <std::convertible_to<Lowering> Function>
  Operator(Function function)  // NOLINT(google-explicit-constructor)
      : lowering(std::move(function)) {}

  Lowering lowering;
  /// Set by ops/elementwise.h. Other operators have a row in signatures.cpp instead.
  std::optional<Parameters> elementwise;
};

using Registry = std::map<std::string, Operator, std::less<>>;

/// Every operator, by its name in ONNX.
const Registry& registry();
/// Of an operator that is in the registry.
const Lowering& lowering_of(std::string_view type);

}  // namespace pumice::ops
