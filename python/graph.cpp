// Models, and what they declare.
#include "core.h"

namespace pumice {

void bind_graphs(nb::module_& module) {
  nb::class_<Dimension>(module, "Dimension")
      .def_ro("size", &Dimension::size)
      .def_prop_ro("name", [](const Dimension& axis) { return text(axis.name); });
  nb::class_<Port>(module, "Port")
      .def_prop_ro("name", [](const Port& port) { return text(port.name); })
      .def_prop_ro("dtype",
                   [](const Port& port) {
                     return port.dtype ? std::optional(to_string(*port.dtype)) : std::nullopt;
                   })
      .def_ro("shape", &Port::shape);
  const nb::class_<Graph> graph(module, "Graph");
  module.def("load_onnx", load_onnx, WithoutGil());
  module.def("parse_onnx", [](const Bytes& bytes) {
    const nb::gil_scoped_release release;
    return parse_onnx(std::as_bytes(std::span(bytes.data(), bytes.size())));
  });
}

}  // namespace pumice
