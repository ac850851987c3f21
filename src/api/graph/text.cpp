#include "api/graph/text.h"

#include <unordered_map>

#include "base/error.h"
#include "base/lists.h"
#include "base/scalar.h"

namespace pumice::drafting {
namespace {

bool is_short(const Array& array) { return array.shape().size() <= 1 && array.size() <= 8; }

std::string array_text(const Array& array) {
  if (!is_short(array)) return message("{}{}", array.dtype(), array.shape());
  const auto elements = map_each(sequence(0, static_cast<int>(array.size())), [&](int i) {
    return to_string(read_element(array, i), array.dtype());
  });
  return array.shape().empty() ? elements[0] : to_text(elements);
}

std::string operand_text(const Operand& operand) {
  const Operand::Content& content = operand.content();
  if (const auto* value = std::get_if<Value>(&content)) return to_string(*value);
  if (const auto* array = std::get_if<Array>(&content))
    return message("{}{}", array->dtype(), array->shape());
  if (const auto* numbers = std::get_if<Operand::Numbers>(&content))
    return array_text(numbers->array);
  return std::holds_alternative<std::monostate>(content) ? "none" : "?";
}

class Printer {
 public:
  explicit Printer(const Draft& draft) {
    for (size_t i = 0; i < draft.size(); ++i) known_.emplace(draft.known(i).name, &draft.known(i));
  }

  std::string graph(const ops::Model& model, const std::string& indent) const {
    std::string text;
    for (const Port& port : model.inputs) text += indent + "input " + declaration(port) + "\n";
    for (const auto& [name, array] : model.initializers) {
      if (is_inline(model, name)) continue;
      const Port port =
          known_.contains(name) ? known_.at(name)->port() : Known::constant(name, array).port();
      text += indent + "constant " + declaration(port) + "\n";
    }
    for (const ops::Operation& operation : model.operations) text += line(model, operation, indent);
    for (const Port& port : model.outputs) text += indent + "output " + declaration(port) + "\n";
    return text;
  }

 private:
  static std::string declaration(const Port& port) { return port.name + ": " + type_text(port); }

  /// Whether it is a few numbers that were given to an operator directly.
  bool is_inline(const ops::Model& model, const std::string& name) const {
    const auto found = model.initializers.find(name);
    return found != model.initializers.end() && !known_.contains(name) && is_short(found->second);
  }

  std::string line(const ops::Model& model, const ops::Operation& operation,
                   const std::string& indent) const {
    const auto results = map_each(operation.outputs, [&](const std::string& name) {
      return known_.contains(name) ? to_string(*known_.at(name)) : name;
    });
    auto operands = map_each(operation.inputs, [&](const std::string& name) {
      if (is_inline(model, name)) return array_text(model.initializers.at(name));
      return name.empty() ? "none" : name;
    });
    for (const auto& [name, attribute] : operation.attributes) {
      const auto spell = [&](const auto& each) { return attribute_text(each, indent); };
      operands.push_back(name + "=" + std::visit(spell, attribute));
    }
    return message("{}{} = {}({})\n", indent, join(results), operation.type, join(operands));
  }

  template <class T>
  std::string attribute_text(const T& attribute, const std::string& indent) const {
    if constexpr (std::is_same_v<T, Array>) {
      return array_text(attribute);
    } else if constexpr (std::is_same_v<T, std::shared_ptr<const ops::Model>>) {
      return "{\n" + graph(*attribute, indent + "  ") + indent + "}";
    } else {
      return to_text(attribute);
    }
  }

  std::unordered_map<std::string, const Known*> known_;
};

}  // namespace

std::string call_text(const std::string& type, const Operands& inputs) {
  return message("{}({})", type, join(map_each(inputs, operand_text)));
}

std::string to_string(const Draft& draft) { return Printer(draft).graph(*draft.model(), ""); }

}  // namespace pumice::drafting
