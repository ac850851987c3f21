#include "api/feeds.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "ops/model.h"

namespace pumice {
namespace {

bool fits(const Array& array, const Port& port) {
  const auto agrees = [](int64_t size, const Dimension& axis) {
    return axis.size.value_or(size) == size;
  };
  return array.dtype() == port.dtype &&
         (!port.shape || std::ranges::equal(array.shape(), *port.shape, agrees));
}

}  // namespace

std::vector<Port> with_dims(std::vector<Port> ports, const std::map<std::string, int64_t>& dims) {
  std::vector<std::string> names;
  for (Port& port : ports) {
    if (!port.shape) continue;
    for (Dimension& axis : *port.shape) {
      if (!axis.name.empty()) add_unique(names, axis.name);
      if (dims.contains(axis.name)) axis.size = dims.at(axis.name);
    }
  }
  for (const auto& [name, size] : dims) {
    require<InputError>(contains(names, name),
                        "no input has a dimension '{}'; the named ones are {}", name, names);
    require<InputError>(size >= 0, "the dimension '{}' cannot be {}", name, size);
  }
  return ports;
}

std::vector<Array> match_feeds(const std::vector<Port>& ports, const Feeds& feeds) {
  const auto known = [&] {
    return join(map_each(ports, [](const Port& port) { return "'" + port.name + "'"; }));
  };
  for (const auto& [name, array] : feeds) {
    if (std::ranges::find(ports, name, &Port::name) == ports.end()) {
      fail<InputError>("the model has no input '{}'; its inputs are {}", name, known());
    }
  }
  return map_each(ports, [&](const Port& port) {
    const auto found = feeds.find(port.name);
    if (found == feeds.end())
      fail<InputError>("input '{}' is missing; it must be {}", port.name, ops::describe(port));
    const Array& array = found->second;
    if (!fits(array, port)) {
      fail<InputError>("input '{}' has the wrong {}: it is {}{}, but must be {}", port.name,
                       array.dtype() == port.dtype ? "shape" : "type", array.dtype(), array.shape(),
                       ops::describe(port));
    }
    return array;
  });
}

}  // namespace pumice
