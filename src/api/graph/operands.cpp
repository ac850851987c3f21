#include "api/graph/operands.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/lists.h"
#include "base/scalar.h"
#include "ops/signatures.h"

namespace pumice::drafting {
namespace {

using ops::Signature;
using Input = Signature::Input;

template <class T>
const T* get(const Operand& operand) {
  return std::get_if<T>(&operand.content());
}

/// The elements of plain numbers or of an array.
const Array* numbers_in(const Operand& operand) {
  const auto* numbers = get<Operand::Numbers>(operand);
  return numbers != nullptr ? &numbers->array : get<Array>(operand);
}

/// Numbers may round to a float type, and must fit any other.
Array converted(const Array& numbers, DType dtype) {
  Array result(dtype, numbers.shape());
  for (int64_t i = 0; i < numbers.size(); ++i) {
    write_element(result, i, convert(read_element(numbers, i), numbers.dtype(), dtype));
    const double before = read_real(numbers, i);
    const double after = read_real(result, i);
    require(is_float(dtype) ? std::isfinite(before) == std::isfinite(after) : before == after,
            "{} cannot hold the number {}", dtype,
            to_string(read_element(numbers, i), numbers.dtype()));
  }
  return result;
}

template <class T>
std::vector<T> elements_of(const Array& numbers) {
  const Array array = converted(numbers, dtype_of<T>());
  return {array.values<T>().begin(), array.values<T>().end()};
}

DType own_type(const Array& numbers) {
  return numbers.dtype() == DType::f64 ? DType::f32 : numbers.dtype();
}

ops::Attribute attribute_from(const Operand& operand, Signature::Attribute kind) {
  using enum Signature::Attribute;
  const Array* numbers = numbers_in(operand);
  const size_t rank = numbers == nullptr ? SIZE_MAX : numbers->shape().size();
  const auto* word = get<std::string>(operand);
  const auto* words = get<std::vector<std::string>>(operand);
  switch (kind) {
    case dtype:
      if (word != nullptr) return ops::onnx_code_of(parse_dtype(*word));
      [[fallthrough]];
    case integer:
      require(rank == 0, "expected an integer");
      return elements_of<int64_t>(*numbers)[0];
    case real: require(rank == 0, "expected a number"); return elements_of<double>(*numbers)[0];
    case integers:
      require(rank == 1, "expected a list of integers");
      return elements_of<int64_t>(*numbers);
    case reals:
      require(rank == 1, "expected a list of numbers");
      return elements_of<double>(*numbers);
    case text: require(word != nullptr, "expected a string"); return *word;
    case texts: require(words != nullptr, "expected a list of strings"); return *words;
    case tensor:
      require(numbers != nullptr, "expected an array");
      return get<Array>(operand) != nullptr ? *numbers : converted(*numbers, own_type(*numbers));
    case graph: break;
  }
  fail<ModelError>("expected a function");
}

template <class Parameters>
size_t place_of(const Parameters& parameters, const std::string& name) {
  const auto is_named = [&](const auto& each) { return each.name == name; };
  return std::ranges::find_if(parameters, is_named) - parameters.begin();
}

class Binder {
 public:
  Binder(const Draft& draft, const Request& request, Plan& plan)
      : draft_(draft),
        signature_(ops::signature_of(request.type)),
        plan_(plan),
        inputs_(request.inputs) {
    require(signature_.is_variadic || inputs_.size() <= signature_.inputs.size(),
            "it takes at most {} inputs, but got {}", signature_.inputs.size(), inputs_.size());
    for (const auto& [name, operand] : request.attributes) {
      if (get<std::monostate>(operand) == nullptr) bind_by_name(name, operand);
    }
    for (size_t i = 0; i < inputs_.size(); ++i) plan_.inputs.push_back(input(i));
  }

  Functions functions;

 private:
  void bind_by_name(const std::string& name, const Operand& operand) {
    const size_t place = place_of(signature_.attributes, name);
    if (place == signature_.attributes.size()) return bind_input(name, operand);
    const Signature::Attribute kind = signature_.attributes[place].kind;
    if (kind == Signature::Attribute::graph && get<Function>(operand) != nullptr) {
      functions.emplace(name, *get<Function>(operand));
      return;
    }
    try {
      plan_.operation.attributes.emplace(name, attribute_from(operand, kind));
    } catch (const Error&) {
      rethrow_with_context(message("the attribute '{}'", name));
    }
  }

  void bind_input(const std::string& name, const Operand& operand) {
    const auto names = [](const auto& all) { return map_each(all, [](auto x) { return x.name; }); };
    // TopK's K was its attribute k.
    const size_t place =
        place_of(signature_.inputs, name == "k" && plan_.operation.type == "TopK" ? "K" : name);
    require(place < signature_.inputs.size(),
            "it has no attribute '{}'; it has {}, and the inputs {}", name,
            names(signature_.attributes), names(signature_.inputs));
    inputs_.resize(std::max(inputs_.size(), place + 1));
    require(get<std::monostate>(inputs_[place]) != nullptr, "the input '{}' is given twice", name);
    inputs_[place] = operand;
  }

  Input kind_of(size_t i) const {
    return signature_.inputs[std::min(i, signature_.inputs.size() - 1)].kind;
  }

  /// That of the first such input that has a type; else the numbers' own, floats first.
  DType shared_type() const {
    std::optional<DType> written;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (kind_of(i) != Input::alike) continue;
      if (const auto* value = get<Value>(inputs_[i])) return draft_.known(*value).tensor().dtype;
      if (const auto* array = get<Array>(inputs_[i])) return array->dtype();
      const Array* numbers = numbers_in(inputs_[i]);
      if (numbers != nullptr && !(written && is_float(*written))) written = own_type(*numbers);
    }
    return written.value();
  }

  DType type_for(const Array& numbers, Input kind) const {
    switch (kind) {
      case Input::alike: return shared_type();
      case Input::int64: return DType::i64;
      case Input::float32: return DType::f32;
      case Input::boolean: return DType::boolean;
      case Input::own: break;
    }
    return own_type(numbers);
  }

  Known input(size_t i) {
    const Operand& operand = inputs_[i];
    if (get<std::monostate>(operand) != nullptr) return {};
    if (const auto* value = get<Value>(operand)) return draft_.known(*value);
    const Array* numbers = numbers_in(operand);
    require(numbers != nullptr, "input {} must be a value, an array or numbers", i);
    const bool is_typed = get<Array>(operand) != nullptr;
    const Array array = is_typed ? *numbers : converted(*numbers, type_for(*numbers, kind_of(i)));
    const std::string name = message("{}.{}", value_name(draft_.size()), i);
    plan_.constants.emplace(name, array);
    return Known::constant(name, array);
  }

  const Draft& draft_;
  const Signature& signature_;
  Plan& plan_;
  Operands inputs_;
};

}  // namespace

Functions bind_operands(const Draft& draft, const Request& request, Plan& plan) {
  return Binder(draft, request, plan).functions;
}

}  // namespace pumice::drafting
