#include "api/graph/known.h"

#include "api/graph/inference.h"
#include "base/error.h"
#include "base/lists.h"
#include "ir/notation.h"

namespace pumice::drafting {

using Kind = ops::Carried::Kind;

Known Known::data(std::string name, DType dtype, Syms shape) {
  return {{std::move(name), ops::Form::tensor, {{Kind::data, dtype, std::move(shape)}}}};
}

Known Known::constant(std::string name, const Array& array) {
  const ops::Carried tensor = {Kind::constant, array.dtype(), ir::to_syms(array.shape()), array};
  return {{std::move(name), ops::Form::tensor, {tensor}}};
}

const ops::Carried& Known::tensor() const {
  require(is_tensor(), "expected a tensor, but {}",
          name.empty() ? "an input is left out" : name + " is a sequence or an empty optional");
  return tensors[0];
}

std::string Known::axis_names() const {
  if (!is_tensor()) return "";
  return layout.is_any() ? std::string(tensors[0].shape.size(), '*') : layout.names();
}

ops::NamedInput Known::named() const {
  if (!is_tensor()) return {};
  ops::NamedInput input = {tensors[0].shape, axis_names()};
  if (tensors[0].kind == Kind::constant) input.constant = tensors[0].array;
  return input;
}

Port Known::port() const {
  if (!is_tensor()) return {name};
  return {name, tensors[0].dtype, map_each(tensors[0].shape, dimension_of), layout};
}

void Known::declare(const Layout& declared) {
  if (!declared.is_any()) ir::declared_type(tensor().dtype, tensor().shape, declared);
  layout = declared;
}

Known Known::as_data() const {
  Known result = *this;
  for (ops::Carried& each : result.tensors) each = {Kind::data, each.dtype, each.shape};
  return result;
}

std::string type_text(const Port& port) {
  return port.dtype ? message("{} {}", ops::describe(port), port.layout) : "no tensor";
}

std::string to_string(const Known& known) {
  return known.name.empty() ? "none" : message("{}: {}", known.name, type_text(known.port()));
}

}  // namespace pumice::drafting
