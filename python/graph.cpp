// Models: what they declare, and the builder. Its classes are in the module pumice._core_graph.
#include <nanobind/stl/function.h>

#include "core.h"

namespace pumice {
namespace {

void bind_layouts(nb::module_& module) {
  nb::class_<Layout::Axis>(module, "Axis")
      .def_ro("name", &Layout::Axis::name)
      .def_ro("alignment", &Layout::Axis::alignment)
      .def_ro("pack", &Layout::Axis::pack)
      .def_ro("extensions", &Layout::Axis::extensions);
  nb::class_<Layout>(module, "Layout")
      .def(nb::init<const std::string&>())
      .def("axes", &Layout::axes)
      .def("names", &Layout::names)
      .def("__str__", [](const Layout& layout) { return to_string(layout); });
}

void bind_ports(nb::module_& module) {
  nb::class_<Dimension>(module, "Dimension")
      .def_ro("size", &Dimension::size)
      .def_prop_ro("name", [](const Dimension& axis) { return text(axis.name); });
  nb::class_<Port>(module, "Port")
      .def_prop_ro("name", [](const Port& port) { return text(port.name); })
      .def_prop_ro("dtype",
                   [](const Port& port) {
                     return port.dtype ? std::optional(to_string(*port.dtype)) : std::nullopt;
                   })
      .def_ro("shape", &Port::shape)
      .def_prop_ro("layout", [](const Port& port) { return to_string(port.layout); });
}

/// The graph keeps its constants, and Python's arrays can be changed.
Array own_copy(const Array& array) {
  Array copy(array.dtype(), array.shape());
  std::copy_n(array.data(), array.nbytes(), copy.mutable_data());
  return copy;
}

void bind_operands(nb::module_& module) {
  nb::class_<Extent>(module, "Extent").def(nb::init<int64_t>()).def(nb::init<std::string>());
  nb::class_<Value>(module, "Value")
      .def("describe", &Value::describe)
      .def("__str__", [](const Value& value) { return to_string(value); });
  nb::class_<Operand>(module, "Operand")
      .def(nb::init<>())
      .def(nb::init<Value>())
      .def(nb::init<std::string>())
      .def(nb::init<std::vector<std::string>>())
      .def_static("array", [](const Array& array) { return Operand(own_copy(array)); })
      .def_static("numbers",
                  [](const Array& array) { return Operand(Operand::Numbers{own_copy(array)}); })
      .def_static("function", [](const Function& function) { return Operand(function); });
  nb::class_<Labels>(module, "Labels").def(nb::init<Layout, std::string>());
  nb::class_<Reduction>(module, "Reduction")
      .def(nb::init<std::string, std::optional<std::vector<int64_t>>, bool>(), nb::arg(),
           nb::arg().none(), nb::arg());
}

void bind_builder(nb::class_<Graph> graph) {
  graph.def(nb::init<>())
      .def("input",
           [](Graph& self, const std::string& name, const std::string& dtype,
              const std::vector<Extent>& shape, const Layout& layout) {
             return self.input(name, {parse_dtype(dtype), shape, layout});
           })
      .def("constant", [](Graph& self, const Array& array,
                          const Layout& layout) { return self.constant(own_copy(array), layout); })
      .def("output", &Graph::output)
      .def("op_results", &Graph::op_results, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("map", &Graph::map)
      .def("reduce", &Graph::reduce)
      .def("verify", &Graph::verify)
      .def("__str__", [](const Graph& self) { return text(to_string(self)); });
}

void bind_sketches(nb::module_& module) {
  nb::class_<Status>(module, "Status").def_prop_ro("reason", [](const Status& status) {
    return text(status.reason);
  });
  nb::class_<Sketch, Graph>(module, "Sketch")
      .def(nb::init<const std::string&>())
      .def("is_supported", &Sketch::is_supported, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("validate", &Sketch::validate, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg());
}

}  // namespace

void bind_graphs(nb::module_& module) {
  auto own = nb::borrow<nb::module_>(PyImport_AddModule("pumice._core_graph"));
  bind_layouts(own);
  bind_ports(module);
  bind_operands(own);
  bind_builder(nb::class_<Graph>(own, "Graph"));
  bind_sketches(own);
  module.def("load_onnx", load_onnx, WithoutGil());
  module.def("parse_onnx", [](const Bytes& bytes) {
    const LongCall call;
    return parse_onnx(std::as_bytes(std::span(bytes.data(), bytes.size())));
  });
}

}  // namespace pumice
