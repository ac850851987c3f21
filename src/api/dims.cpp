#include "api/dims.h"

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

std::vector<Port> with_totals(std::vector<Port> ports, const std::vector<runtime::Link>& links) {
  const auto grows = [](const runtime::Link& link) { return link.axis >= 0; };
  const auto link = std::ranges::find_if(links, grows);
  if (link == links.end()) return ports;
  const int64_t past = fixed_shape(ports[link->input])[link->axis];
  const Shape first = fixed_shape(ports[0]);
  const int64_t tokens = first.empty() ? 1 : first[first.size() > 1 ? 1 : 0];
  for (Port& port : ports) {
    if (!port.shape) continue;
    for (Dimension& axis : *port.shape) axis.size = axis.size.value_or(past + tokens);
  }
  return ports;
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

std::optional<std::vector<Shape>> fixed_shapes(const std::vector<Port>& ports) {
  const auto is_fixed = [](const Port& port) {
    return port.shape && std::ranges::all_of(*port.shape, [](const Dimension& axis) {
             return axis.size.has_value();
           });
  };
  if (!std::ranges::all_of(ports, is_fixed)) return std::nullopt;
  return map_each(ports, fixed_shape);
}

std::vector<std::vector<Shape>> shapes_in_ranges(const std::vector<Port>& ports,
                                                 const std::map<std::string, SizeRange>& ranges,
                                                 const std::vector<runtime::Link>& links) {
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
  return map_each(choices, [&](const Dims& dims) {
    return map_each(with_totals(with_dims(ports, dims), links), fixed_shape);
  });
}

}  // namespace pumice
