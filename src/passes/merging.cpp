#include "passes/merging.h"

#include <algorithm>

#include "base/lists.h"

namespace pumice::passes {

size_t max_tensors(const Target& target) {
  // Few enough that their addresses fit in the push constants of a desktop GPU.
  constexpr int64_t most = 24;
  constexpr int64_t other_arguments = 2;  // sizes and status
  return std::clamp<int64_t>(target.limits.buffers - other_arguments, 2, most);
}

bool fits_bindings(const ir::Node& node, const Target& target, size_t more) {
  return node.inputs().size() + node.outputs().size() + more <= max_tensors(target);
}

void add_sources(ir::Node& node, const ir::Node& other) {
  for (const int source : other.sources) add_unique(node.sources, source);
  std::ranges::sort(node.sources);
}

}  // namespace pumice::passes
