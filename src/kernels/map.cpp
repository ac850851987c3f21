// Element-wise kernels. Each thread writes up to 16 consecutive bytes of the output.
#include <algorithm>

#include "base/integers.h"
#include "ir/texture.h"
#include "kernels/generators.h"
#include "kernels/stages.h"
#include "kernels/texels.h"

namespace pumice::kernels {

Generated generate_map(const Task& task) {
  const ir::Store& store = task.node.stores[0];
  const ir::Value& output = task.graph.values[store.value];
  const auto texel = texel_variable(task.graph, task.node, task.target);
  const Traversal elements =
      texel ? in_texels(task.node.axes, *texel) : Traversal(task.node.axes, output.type.layout);

  // Whole words at least. More only while that leaves a thread for every lane of the device.
  const auto bytes = static_cast<int64_t>(size_of(output.type.dtype));
  const int64_t spare = elements.size() / (task.target.compute_units * 128);
  const int64_t most = std::clamp(spare, ceil_div(4, bytes), 16 / bytes);
  int64_t width =
      power_of_two_dividing(elements.is_dynamic() ? elements.run_length() : elements.size(), most);
  if (texel || output.type.storage != Storage::buffer) width = std::max(width, ir::texel_lanes);
  const int64_t vectors = ceil_div(elements.size(), width);
  kir::Launch launch = {0, std::min<int64_t>(task.target.limits.threads, 128)};
  int64_t rounds = 1;
  if (!task.node.stages.empty()) {  // which each workgroup repeats, so there should be few
    launch = launch_with_stages(task.target, 0);
    rounds = ceil_div(vectors, launch.threads * task.target.compute_units);
  }
  const int64_t per_group = rounds * launch.threads * width;
  launch.groups = ceil_div(elements.size(), per_group);

  Writer k(task, launch);
  k.exit_unless(k.all(elements.any_exists(k.group() * per_group, per_group)));
  run_stages(k, task);
  const auto write_vector = [&](const Sym& first) {
    const Sym start = k.index(k.value(first / width), elements.size() / width) * width;
    std::vector<Outcome> outcomes;
    for (int64_t i = 0; i < width; ++i) outcomes.push_back({elements.at(start + i)});
    if (!output.is_prepacked) return k.store(outcomes);
    // Contractions read the padding of their weights, so it must be zero.
    kir::Values values;
    for (const Outcome& at : outcomes) values.push_back(k.evaluate_or(store.element, at.point, {}));
    k.tensor(store.value).store_run(start, values);
  };
  k.loop(rounds, [&](const Sym& round) {
    const Sym first = k.group() * per_group + (round * launch.threads + k.thread()) * width;
    k.when(k.less(first, elements.size()), [&] { write_vector(first); });
  });
  return {k.complete(), Family::map, message("{} per thread", rounds * width)};
}

}  // namespace pumice::kernels
