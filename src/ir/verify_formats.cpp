#include "ir/verify_formats.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/lists.h"
#include "ir/notation.h"
#include "ir/print.h"
#include "ir/texture.h"

namespace pumice::ir {
namespace {

using Fault = std::optional<std::string>;

std::string format_text(const Type& type) {
  return message("{} in a {}", layout_string(type), type.storage);
}

Fault fault_in_names(const Type& type) {
  const std::string& names = type.axis_names;
  if (!names.empty() && std::ssize(names) != type.rank())
    return message("has rank {} but the axes {}", type.rank(), names);
  const auto is_repeated = [&](char name) {
    return name != '*' && std::ranges::count(names, name) > 1;
  };
  if (std::ranges::any_of(names, is_repeated)) return message("repeats an axis in {}", names);
  return std::nullopt;
}

Fault fault_in_storage(const Value& value) {
  const Type& type = value.type;
  if (value.role == Value::Role::constant &&
      (type.storage != Storage::buffer || type.layout != Layout::row_major(type.rank()))) {
    Type dense = Type::dense(type.dtype, type.shape);
    dense.axis_names = type.axis_names;
    return message("is {}, but this constant's data is {}", format_text(type), format_text(dense));
  }
  if (type.storage == Storage::buffer) return std::nullopt;
  if (!fits_in_texel(type.dtype))
    return message("is {}, but no texel holds {}", format_text(type), type.dtype);
  if (!has_texels(type.layout))
    return message("is {}, which is not aligned to texels of 4", format_text(type));
  return std::nullopt;
}

Fault fault_against(const Value& value, const Type& declared) {
  const Type& type = value.type;
  const bool is_edge = value.role == Value::Role::input || value.role == Value::Role::output;
  const bool is_renamed = !declared.axis_names.empty() && type.axis_names != declared.axis_names;
  const bool is_moved =
      is_edge && (type.layout != declared.layout || type.storage != declared.storage);
  if (!is_renamed && !is_moved) return std::nullopt;
  return message("is {}, but was declared {}", format_text(type), format_text(declared));
}

/// Blames the first node that touches the value. One that none does can do no harm.
void report(const Graph& graph, ValueId id, const std::string& fault) {
  for (const Node& node : graph.nodes) {
    for (const bool is_output : {false, true}) {
      const std::vector<ValueId> operands = is_output ? node.outputs() : node.inputs();
      const auto place = std::ranges::find(operands, id);
      if (place == operands.end()) continue;
      fail<LayoutError>("{} {}: {} {} (%{}) {}", node.kind, source_names(graph, node),
                        is_output ? "output" : "input", place - operands.begin(), id, fault);
    }
  }
}

}  // namespace

std::vector<Type> types_of(const Graph& graph) {
  return map_each(graph.values, [](const Value& value) { return value.type; });
}

void verify_formats(const Graph& graph, const std::vector<Type>& declared) {
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const Value& value = graph.values[id];
    if (value.role == Value::Role::local) continue;
    Fault fault = fault_in_names(value.type);
    if (!fault) fault = fault_in_storage(value);
    if (!fault && id < std::ssize(declared)) fault = fault_against(value, declared[id]);
    if (fault) report(graph, id, *fault);
  }
}

}  // namespace pumice::ir
