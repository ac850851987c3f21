#include "api/feeds.h"

#include <algorithm>

#include "base/error.h"
#include "base/integers.h"
#include "base/lists.h"
#include "ops/model.h"

namespace pumice {
namespace {

using Dims = std::map<std::string, int64_t>;

/// More is a mistake: compiling them would take hours.
constexpr size_t max_warmed_buckets = 1024;

/// The largest size of each bucket in the range.
std::vector<int64_t> bucket_tops(const std::string& name, const SizeRange& range) {
  require<InputError>(0 <= range.min && range.min <= range.max && range.max <= INT32_MAX,
                      "the dimension '{}' cannot range from {} to {}", name, range.min, range.max);
  std::vector<int64_t> tops;
  for (int64_t size = range.min; size <= range.max; size = tops.back() + 1) {
    tops.push_back(size == 0 ? 0 : std::min(ceil_power_of_two(size), range.max));
  }
  return tops;
}

Shape fixed_shape(const Port& port) {
  if (!port.shape) fail<InputError>("input '{}' has no declared rank", port.name);
  return map_each(*port.shape, [&](const Dimension& axis) {
    if (axis.size) return *axis.size;
    require<InputError>(!axis.name.empty(), "input '{}' is {}: a dimension has no name", port.name,
                        ops::describe(port));
    fail<InputError>("the dimension '{}' of input '{}' needs a range", axis.name, port.name);
  });
}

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

std::vector<std::vector<Shape>> shapes_in_ranges(const std::vector<Port>& ports,
                                                 const std::map<std::string, SizeRange>& ranges) {
  for (const Port& port : ports) {
    for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>())) {
      require<InputError>(!axis.size || !ranges.contains(axis.name),
                          "the dimension '{}' is fixed, so it takes no range", axis.name);
    }
  }
  std::vector<Dims> choices(1);
  for (const auto& [name, range] : ranges) {
    std::vector<Dims> extended;
    for (const int64_t top : bucket_tops(name, range)) {
      for (const Dims& dims : choices) extended.emplace_back(dims).emplace(name, top);
    }
    choices = std::move(extended);
    require<InputError>(choices.size() <= max_warmed_buckets,
                        "the ranges span more than {} buckets of sizes", max_warmed_buckets);
  }
  return map_each(choices,
                  [&](const Dims& dims) { return map_each(with_dims(ports, dims), fixed_shape); });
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
