// The values of a Graph that is being built, and what operators can be given.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "pumice/array.h"
#include "pumice/port.h"

// Declared before the rest, so that it stays out of the shared library's exports.
namespace pumice {
struct GraphAccess;
namespace drafting {
class Draft;
}
}  // namespace pumice

#pragma GCC visibility push(default)
namespace pumice {

// NOLINTBEGIN(google-explicit-constructor): these classes exist to be converted to

/// A size, or the name of one that may differ from run to run: {"batch", 3, 224, 224}. An empty
/// name is a size that no other axis shares.
struct Extent : Dimension {
  template <std::integral T>
  Extent(T fixed) : Dimension{static_cast<int64_t>(fixed), ""} {}
  Extent(const char* symbol) : Dimension{std::nullopt, symbol} {}
  Extent(std::string symbol) : Dimension{std::nullopt, std::move(symbol)} {}
};

struct ValueType {
  DType dtype = DType::f32;
  std::vector<Extent> shape;
  /// Its axes are in the order of the shape.
  Layout layout = {};
};

/// An input, a constant or a result. It has no memory, and only its own Graph can use it.
class Value {
 public:
  /// Its name and type. A size that data decides has neither a number nor a name, and a sequence
  /// has no shape.
  Port describe() const;

 private:
  friend struct GraphAccess;
  Value(std::shared_ptr<drafting::Draft> draft, size_t number)
      : draft_(std::move(draft)), number_(number) {}

  std::shared_ptr<drafting::Draft> draft_;
  size_t number_;
};

/// Such as "%3: float32[batch, 56, 56, 64] NHWC".
std::string to_string(const Value& value);

using Values = std::vector<Value>;

/// A part of a graph: what Graph::map applies, a branch of If, or the body of a loop. It is called
/// once, and adds its operators to the Graph as any other code does.
using Function = std::function<Values(const Values& parameters)>;

/// An input or an attribute of an operator. Plain numbers take the type that their place calls for.
class Operand {
 public:
  /// Numbers whose type is only how they were written.
  struct Numbers {
    Array array;
  };
  using Content = std::variant<std::monostate, Value, Array, Numbers, std::string,
                               std::vector<std::string>, Function>;

  /// An optional input left out.
  Operand(std::nullopt_t /*nothing*/ = std::nullopt) {}
  Operand(Value value) : content_(std::move(value)) {}
  /// A constant, as for Graph::constant.
  Operand(Array array) : content_(std::move(array)) {}
  Operand(Numbers numbers) : content_(std::move(numbers)) {}
  Operand(DType dtype) : content_(to_string(dtype)) {}
  Operand(const char* text) : content_(std::string(text)) {}
  Operand(std::string text) : content_(std::move(text)) {}
  Operand(std::vector<std::string> texts) : content_(std::move(texts)) {}
  Operand(Function function) : content_(std::move(function)) {}

  template <class T>
  requires std::is_arithmetic_v<T> Operand(T number) : Operand(Shape(), std::vector<T>{number}) {}
  template <class T>
  requires std::is_arithmetic_v<T> Operand(const std::vector<T>& numbers)
      : Operand(Shape{std::ssize(numbers)}, numbers) {}
  Operand(std::initializer_list<int64_t> numbers) : Operand(std::vector(numbers)) {}
  template <std::floating_point T>
  Operand(std::initializer_list<T> numbers) : Operand(std::vector(numbers)) {}

  const Content& content() const { return content_; }

 private:
  template <class T>
  Operand(Shape shape, const std::vector<T>& numbers) {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    content_ = Numbers{Array(std::move(shape), std::vector<Wide>(numbers.begin(), numbers.end()))};
  }

  Content content_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace pumice
#pragma GCC visibility pop
