#include "pumice/session.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <mutex>

#include "api/feeds.h"
#include "api/graph_access.h"
#include "base/error.h"
#include "base/lists.h"
#include "ops/quantize_weights.h"
#include "runtime/report.h"

namespace pumice {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

bool validation_is_forced() {
  const std::string value = environment("PUMICE_VALIDATE");
  return !value.empty() && value != "0";
}

std::optional<runtime::OpenDevice> open_device(const Options& options) {
  const std::string choice = options.device.empty() ? environment("PUMICE_DEVICE") : options.device;
  if (lowercase(choice) == "cpu") return std::nullopt;
  return runtime::open_device(choice, options.validate || validation_is_forced(),
                              join(concatenated(options.disable, {environment("PUMICE_DISABLE")})));
}

bool has_node(const ops::Model& model, const std::string& name) {
  return std::ranges::any_of(model.operations, [&](const ops::Operation& node) {
    return node.name == name || std::ranges::any_of(bodies_of(node), [&](const ops::Model* body) {
             return has_node(*body, name);
           });
  });
}

/// Empty if there is nowhere to keep anything.
std::string cache_folder(const Options& options) {
  if (!options.cache_dir.empty()) return options.cache_dir;
  for (const auto& [variable, below] : {std::pair("PUMICE_CACHE_DIR", ""),
                                        {"XDG_CACHE_HOME", "/pumice"},
                                        {"HOME", "/.cache/pumice"}}) {
    if (!environment(variable).empty()) return environment(variable) + below;
  }
  return "";
}

runtime::EngineSettings settings_from(const Options& options, const ops::Model& model) {
  for (const std::string& name : options.keep_fp32) {
    require<InputError>(has_node(model, name),
                        "keep_fp32 names '{}', but the model has no such node", name);
  }
  return {{options.fuse, options.precision == Precision::fp16, options.storage},
          {options.keep_fp32.begin(), options.keep_fp32.end()},
          options.seed,
          device::DiskCache(cache_folder(options))};
}

Graph with_weights(const Graph& graph, const Options& options) {
  if (options.weights == Weights::model) return graph;
  return GraphAccess::wrap(ops::quantize_weights(
      *GraphAccess::model(graph), options.weights == Weights::int8 ? DType::i8 : DType::i4,
      {options.keep_fp32.begin(), options.keep_fp32.end()}));
}

}  // namespace

struct Session::State {
  State(const Graph& source, const Options& options,
        const std::optional<runtime::OpenDevice>& opened)
      : graph(source),
        inputs(with_dims(source.inputs(), options.dims)),
        device(opened ? opened->info : runtime::reference_device_info()),
        engine(GraphAccess::model(source), inputs, opened,
               settings_from(options, *GraphAccess::model(source))) {}

  void require_a_run() const {
    require<InputError>(has_run, "there is no run to replay: run the model first");
  }

  Graph graph;
  std::vector<Port> inputs;
  DeviceInfo device;
  std::mutex mutex;
  runtime::Engine engine;
  bool has_run = false;
};

Session::Session(const Graph& graph, const Options& options)
    : state_(std::make_unique<State>(with_weights(graph, options), options, open_device(options))) {
}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const std::vector<Port>& Session::inputs() const { return state_->inputs; }
const std::vector<Port>& Session::outputs() const { return state_->graph.outputs(); }
const DeviceInfo& Session::device() const { return state_->device; }

std::vector<Array> Session::run(const Feeds& feeds) {
  std::vector<Port> overridden;
  if (feeds.size() > state_->inputs.size()) {
    std::ranges::copy_if(GraphAccess::model(state_->graph)->overridable,
                         std::back_inserter(overridden),
                         [&](const Port& port) { return feeds.contains(port.name); });
  }
  const std::vector<Array> inputs =
      overridden.empty() ? match_feeds(state_->inputs, feeds)
                         : match_feeds(concatenated(state_->inputs, overridden), feeds);
  const std::scoped_lock lock(state_->mutex);
  std::vector<Array> outputs = state_->engine.run(inputs, overridden);
  state_->has_run = true;
  return outputs;
}

void Session::warm_up(const std::map<std::string, SizeRange>& ranges) {
  const std::vector<std::vector<Shape>> examples = shapes_in_ranges(state_->inputs, ranges);
  const std::scoped_lock lock(state_->mutex);
  state_->engine.warm_up(examples);
}

Explanation Session::explain() {
  const std::scoped_lock lock(state_->mutex);
  return runtime::explain(state_->engine);
}

std::vector<KernelSource> Session::kernel_sources() {
  const std::scoped_lock lock(state_->mutex);
  return runtime::kernel_sources(state_->engine);
}

DeviceTime Session::time_on_device(int runs) {
  const std::scoped_lock lock(state_->mutex);
  state_->require_a_run();
  return runtime::time_on_device(state_->engine, runs);
}

std::vector<KernelTime> Session::profile(int runs) {
  const std::scoped_lock lock(state_->mutex);
  state_->require_a_run();
  return runtime::profile(state_->engine, runs);
}

DeviceList devices() {
  DeviceList list;
  try {
    list.devices = runtime::list_devices(validation_is_forced());
  } catch (const DeviceError& error) {
    list.problem = error.what();
  }
  list.devices.push_back(runtime::reference_device_info());
  return list;
}

}  // namespace pumice
