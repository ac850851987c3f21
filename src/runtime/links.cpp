#include "runtime/links.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/lists.h"
#include "ops/model.h"

namespace pumice::runtime {
namespace {

/// If `name` matches `from`: `to`, with each * replaced by the least that the same one of `from`
/// can match. The last takes all that is left.
std::optional<std::string> renamed(std::string_view name, std::string_view from,
                                   std::string_view to) {
  const size_t star = from.find('*');
  if (star == std::string_view::npos)
    return name == from ? std::optional(std::string(to)) : std::nullopt;
  if (!name.starts_with(from.substr(0, star))) return std::nullopt;
  name.remove_prefix(star);
  from.remove_prefix(star + 1);
  const size_t next_star = from.find('*');
  const size_t length =
      next_star == std::string_view::npos ? name.rfind(from) : name.find(from.substr(0, next_star));
  if (length == std::string_view::npos) return std::nullopt;
  const auto rest = renamed(name.substr(length), from, to.substr(to.find('*') + 1));
  if (!rest) return std::nullopt;
  return message("{}{}{}", to.substr(0, to.find('*')), name.substr(0, length), *rest);
}

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  return map_each(ports, [](const Port& port) { return port.name; });
}

Link link_to(const std::string& name, const std::vector<Port>& inputs,
             const std::vector<Port>& outputs, size_t output) {
  const auto input = std::ranges::find(inputs, name, &Port::name);
  const Port& source = outputs[output];
  require<InputError>(input != inputs.end(),
                      "state: there is no input '{}' for '{}' to feed; the inputs are {}", name,
                      source.name, names_of(inputs));
  require<InputError>(input->shape.has_value(), "state: input '{}' has no declared rank", name);
  const bool agree = (!source.dtype || source.dtype == input->dtype) &&
                     (!source.shape || source.shape->size() == input->shape.value().size());
  require<InputError>(agree, "state: '{}' is {}, so it cannot feed '{}', which is {}", source.name,
                      ops::describe(source), name, ops::describe(*input));
  return {static_cast<size_t>(input - inputs.begin()), output};
}

/// Exporters name the axes of outputs carelessly, so those names only settle doubts. So does the
/// habit of putting the batch first.
int growing_axis(const Port& input, const Port& output, const std::set<std::string>& fed) {
  const std::vector<Dimension>& axes = input.shape.value();
  const auto likelihood = [&](int axis) {
    if (axes[axis].size || fed.contains(axes[axis].name)) return 0;
    const bool is_renamed =
        !output.shape || axes[axis].name.empty() || (*output.shape)[axis].name != axes[axis].name;
    return (is_renamed ? 2 : 0) + (axis > 0 ? 1 : 0);
  };
  const std::vector<int> scores = map_each(sequence(0, static_cast<int>(axes.size())), likelihood);
  const auto best = std::ranges::max_element(scores);
  if (best == scores.end() || *best == 0) return -1;
  require<InputError>(
      std::ranges::count(scores, *best) == 1,
      "state: several axes of '{}', which is {}, might grow; fix the others with dims", input.name,
      ops::describe(input));
  return static_cast<int>(best - scores.begin());
}

std::set<std::string> fed_dimensions(const std::vector<Port>& inputs,
                                     const std::vector<Link>& links) {
  std::set<std::string> names;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (std::ranges::count(links, i, &Link::input) > 0) continue;
    for (const Dimension& axis : inputs[i].shape.value_or(std::vector<Dimension>())) {
      if (!axis.name.empty()) names.insert(axis.name);
    }
  }
  return names;
}

}  // namespace

std::vector<Link> find_links(const std::map<std::string, std::string>& patterns,
                             const std::vector<Port>& inputs, const std::vector<Port>& outputs) {
  std::vector<Link> links;
  for (const auto& [from, to] : patterns) {
    require<InputError>(std::ranges::count(from, '*') == std::ranges::count(to, '*'),
                        "state: '{}' and '{}' must have the same number of *", from, to);
    const size_t before = links.size();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (const auto name = renamed(outputs[i].name, from, to))
        links.push_back(link_to(*name, inputs, outputs, i));
    }
    require<InputError>(links.size() > before, "state: no output matches '{}'; the outputs are {}",
                        from, names_of(outputs));
  }
  const std::set<std::string> fed = fed_dimensions(inputs, links);
  for (Link& link : links) {
    require<InputError>(std::ranges::count(links, link.input, &Link::input) == 1 &&
                            std::ranges::count(links, link.output, &Link::output) == 1,
                        "state: '{}' or '{}' is linked twice", outputs[link.output].name,
                        inputs[link.input].name);
    link.axis = growing_axis(inputs[link.input], outputs[link.output], fed);
  }
  return links;
}

}  // namespace pumice::runtime
