#include "api/interface.h"

#include <algorithm>

#include "api/dims.h"
#include "base/error.h"
#include "base/lists.h"
#include "runtime/links.h"

namespace pumice {
namespace {

const std::string& name_of(const Edge& edge) { return edge.port().name; }

std::string quoted_names(const std::vector<Port>& ports) {
  return join(map_each(ports, [](const Port& port) { return "'" + port.name + "'"; }));
}

}  // namespace

Interface::Interface(const ops::Model& model, const Options& options)
    : ports(with_dims(model.inputs, options.dims)),
      links(runtime::find_links(options.state, ports, model.outputs)) {
  const auto edge_for = [&](const Port& port) {
    const auto wanted = options.layouts.find(port.name);
    return Edge(port, wanted == options.layouts.end() ? Layout() : Layout(wanted->second));
  };
  inputs = map_each(concatenated(ports, model.overridable), edge_for);
  outputs = map_each(model.outputs, edge_for);
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!is_state_input(i)) shown_inputs.push_back(inputs[i].port());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_state_output(i)) shown_outputs.push_back(outputs[i].port());
  }
  const std::vector<Port> shown = concatenated(shown_inputs, shown_outputs);
  for (const auto& [name, layout] : options.layouts) {
    require<InputError>(std::ranges::count(shown, name, &Port::name) > 0,
                        "layouts names '{}', but the inputs and outputs are {}", name,
                        quoted_names(shown));
  }
}

size_t Interface::find_input(const std::string& name) const {
  const auto found = std::ranges::find(inputs, name, name_of);
  if (found != inputs.end()) return found - inputs.begin();
  fail<InputError>("the model has no input '{}'; its inputs are {}", name,
                   quoted_names(shown_inputs));
}

size_t Interface::find_output(const std::string& name) const {
  const auto found = std::ranges::find(outputs, name, name_of);
  if (found != outputs.end()) return found - outputs.begin();
  fail<InputError>("the model has no output '{}'; its outputs are {}", name,
                   quoted_names(shown_outputs));
}

bool Interface::is_state_input(size_t place) const {
  return std::ranges::find(links, place, &runtime::Link::input) != links.end();
}

bool Interface::is_state_output(size_t place) const {
  return std::ranges::find(links, place, &runtime::Link::output) != links.end();
}

runtime::Call Interface::example(const std::vector<Shape>& shapes) const {
  runtime::Call call;
  for (size_t i = 0; i < ports.size(); ++i)
    call.inputs.push_back({ports[i].dtype.value(), shapes[i], inputs[i].host_encoding()});
  for (const Edge& edge : outputs) call.orders.push_back({.encoding = edge.host_encoding()});
  return call;
}

}  // namespace pumice
