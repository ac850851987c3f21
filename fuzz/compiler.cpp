// ONNX files that lower, through every pass, to valid kernels for an invented device. The file's
// fingerprint chooses the device, the settings and the dynamic sizes.
#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "api/graph_access.h"
#include "base/lists.h"
#include "kernels/generate.h"
#include "ops/builder.h"
#include "passes/pipeline.h"
#include "runtime/buckets.h"
#include "support/runnable.h"
#include "support/targets.h"
#include "target.h"

namespace pumice::fuzz {
namespace {

constexpr auto targets =
    std::to_array({test::nvidia_like, test::unknown_lanes, test::bare_vulkan, test::adreno_like,
                   test::mali_like, test::intel_like, test::amd_like, test::apple_like});
/// A Session allocates before it generates, so no tensor that memory cannot hold reaches a kernel.
constexpr int64_t most_bytes = int64_t{1} << 36U;

std::optional<ops::Lowered> first_segment(const Graph& model, int64_t dynamic_size) {
  const std::vector<Port>& ports = model.inputs();
  const std::vector<Shape> shapes = map_each(ports, [&](const Port& port) {
    return map_each(port.shape.value_or(std::vector<Dimension>(2)),
                    [&](const Dimension& axis) { return axis.size.value_or(dynamic_size); });
  });
  try {
    return ops::lower(*GraphAccess::model(model),
                      runtime::find_bucket(ports, shapes, {}, false).example);
  } catch (const ops::NeedsInputContents&) {
    return std::nullopt;
  }
}

void generate_all(const ops::Lowered& segment, const Target& target) {
  const ir::Graph& graph = segment.graph;
  std::set<Fingerprint> done;
  for (const ir::Node& node : graph.nodes) {
    const auto fits = [&](ir::ValueId id) {
      return graph.values[id].capacity_bytes() <= most_bytes;
    };
    if (!std::ranges::all_of(concatenated(node.inputs(), node.outputs()), fits)) return;
    if (!done.insert(kernels::kernel_key(graph, node)).second) continue;
    test::verify_runnable(kernels::generate({graph, node, target, segment.variables}).kernel,
                          target);
  }
}

}  // namespace

void read(std::string_view input) {
  std::mt19937_64 random(Fingerprint::Hash()(Fingerprint::of(input)));
  const Target target = targets.at(random() % targets.size())();
  const passes::Settings settings = {
      .fuse = random() % 8 != 0,
      .fp16 = random() % 2 == 0,
      .storage = random() % 4 == 0 ? StoragePolicy::texture : StoragePolicy::automatic};
  std::optional<ops::Lowered> segment = first_segment(parse_onnx(std::as_bytes(std::span(input))),
                                                      1 + static_cast<int64_t>(random() % 5));
  if (!segment || segment->graph.outputs.empty()) return;
  passes::optimize(segment->graph, target, settings);
  generate_all(*segment, target);
}

}  // namespace pumice::fuzz
