// Element-wise kernels. Each thread writes up to 16 consecutive bytes of the output.
#include <algorithm>

#include "base/integers.h"
#include "ir/texture.h"
#include "kernels/generators.h"

namespace pumice::kernels {

Generated generate_map(const Task& task) {
  const ir::Store& store = task.node.stores[0];
  const ir::Value& output = task.graph.values[store.value];
  const Traversal elements(task.node.axes, output.type.layout);

  // Whole words or texels at least. More only while that leaves a thread for every lane of the
  // device.
  const auto bytes = static_cast<int64_t>(size_of(output.type.dtype));
  const int64_t spare = elements.size() / (task.target.compute_units * 128);
  const int64_t least =
      output.type.storage == Storage::buffer ? ceil_div(4, bytes) : ir::texel_lanes;
  const int64_t most = std::clamp(spare, least, 16 / bytes);
  const int64_t width =
      power_of_two_dividing(elements.is_dynamic() ? elements.run_length() : elements.size(), most);
  const int64_t threads = std::min<int64_t>(task.target.limits.threads, 128);

  Writer k(task, {ceil_div(elements.size(), threads * width), threads});
  k.exit_unless(k.all(elements.any_exists(k.group() * threads * width, threads * width)));
  const Sym first = (k.group() * threads + k.thread()) * width;
  k.when(k.less(first, elements.size()), [&] {
    const Sym start = k.index(k.value(first / width), elements.size() / width) * width;
    std::vector<Outcome> outcomes;
    for (int64_t i = 0; i < width; ++i) outcomes.push_back({elements.at(start + i)});
    if (!output.is_prepacked) return k.store(outcomes);
    // Contractions read the padding of their weights, so it must be zero.
    kir::Values values;
    for (const Outcome& at : outcomes) values.push_back(k.evaluate_or(store.element, at.point, {}));
    k.tensor(store.value).store_run(start, values);
  });
  return {k.complete(), Family::map, message("{} per thread", width)};
}

}  // namespace pumice::kernels
