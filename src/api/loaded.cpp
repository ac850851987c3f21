#include "api/loaded.h"

#include "api/devices.h"
#include "api/dims.h"
#include "api/graph_access.h"
#include "api/settings.h"
#include "base/error.h"
#include "base/lists.h"
#include "ops/quantize_weights.h"

namespace pumice {
namespace {

constexpr double max_keep_warm = 1e6;

Graph with_weights(const Graph& graph, const Options& options) {
  if (options.weights == Weights::model) return graph;
  return GraphAccess::wrap(ops::quantize_weights(
      *GraphAccess::model(graph), options.weights == Weights::int8 ? DType::i8 : DType::i4,
      {options.keep_fp32.begin(), options.keep_fp32.end()}));
}

}  // namespace

Loaded::Loaded(const Graph& graph, const Options& options)
    : model(GraphAccess::model(with_weights(graph, options))),
      interface(*model, options),
      is_fp16(options.precision == Precision::fp16),
      device(open_device_for(*model, options)),
      device_info(device ? device->info : runtime::reference_device_info()),
      state(state_settings(options, *model, interface, device)),
      engine(model, interface.ports, device, settings_from(options, *model, interface)) {
  require<InputError>(0 <= options.keep_warm && options.keep_warm <= max_keep_warm,
                      "keep_warm must be from 0 to {} seconds, not {}", max_keep_warm,
                      options.keep_warm);
  if (const auto shapes = fixed_shapes(interface.ports)) warm_up({*shapes}, false);
  if (device && options.keep_warm > 0)
    keep_warm.emplace(*device, std::chrono::duration<double>(options.keep_warm));
}

bool Loaded::warm_up(const std::vector<std::vector<Shape>>& examples, bool was_asked) {
  const runtime::State empty(state);
  const auto calls = map_each(examples, [&](const std::vector<Shape>& shapes) {
    runtime::Call call = interface.example(shapes);
    empty.describe(call);
    return call;
  });
  const runtime::Turn turn(usage);
  return engine.warm_up(calls, was_asked);
}

std::vector<runtime::Operand> Loaded::run(runtime::Call& call, runtime::State& kept) {
  const runtime::Turn turn(usage);
  engine.with_room([&] { kept.join(call); });
  if (keep_warm) keep_warm->pause();
  std::vector<runtime::Operand> outputs = engine.run(call);
  if (keep_warm) keep_warm->resume();
  has_run = true;
  return outputs;
}

}  // namespace pumice
