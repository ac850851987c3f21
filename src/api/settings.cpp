#include "api/settings.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/lists.h"

namespace pumice {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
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

/// A cache that grows feeds matrix products, which round to fp16 anyway. Masks and positions have
/// fewer axes, and a recurrent state would pile its rounding up.
bool is_half(const runtime::Link& link, const Options& options, const ops::Model& model) {
  const Port& port = model.inputs[link.input];
  const auto keeps_fp32 = [&](const ops::Operation& node) {
    return contains(options.keep_fp32, node.name) &&
           contains(node.outputs, model.outputs[link.output].name);
  };
  return options.precision == Precision::fp16 && port.dtype == DType::f32 && link.axis >= 0 &&
         port.shape.value().size() > 2 && std::ranges::none_of(model.operations, keeps_fp32);
}

std::shared_ptr<runtime::Budget> budget_for(const Options& options, const Target& target) {
  const int64_t all = target.limits.memory_bytes;
  if (options.memory_limit > 0 && options.memory_limit < all)
    return std::make_shared<runtime::Budget>(options.memory_limit, "memory_limit");
  return std::make_shared<runtime::Budget>(all, "the memory of " + target.name);
}

}  // namespace

bool validation_is_forced() {
  const std::string value = environment("PUMICE_VALIDATE");
  return !value.empty() && value != "0";
}

void require_own_drivers() {
  static const Origin first_use;
  first_use.require_here("the GPU's driver was loaded");
}

std::optional<runtime::OpenDevice> open_device(const Options& options) {
  const std::string choice = options.device.empty() ? environment("PUMICE_DEVICE") : options.device;
  if (lowercase(choice) == "cpu") return std::nullopt;
  require_own_drivers();
  return runtime::open_device(choice, options.validate || validation_is_forced(),
                              join(concatenated(options.disable, {environment("PUMICE_DISABLE")})));
}

runtime::EngineSettings settings_from(const Options& options, const ops::Model& model,
                                      const Interface& interface) {
  for (const std::string& name : options.keep_fp32) {
    require<InputError>(has_node(model, name),
                        "keep_fp32 names '{}', but the model has no such node", name);
  }
  require(!model.outputs.empty(), "the graph has no output");
  const bool is_sketch = model.sketched_for.has_value();
  require<InputError>(options.fuse || !is_sketch, "a sketch is one kernel, so fuse cannot be off");
  return {{options.fuse, options.precision == Precision::fp16, options.storage, is_sketch},
          {options.keep_fp32.begin(), options.keep_fp32.end()},
          options.seed,
          device::DiskCache(cache_folder(options)),
          interface.links,
          options.tune};
}

runtime::StateSettings state_settings(const Options& options, const ops::Model& model,
                                      const Interface& interface) {
  require<InputError>(options.state_limit >= 0, "state_limit cannot be {}", options.state_limit);
  require<InputError>(options.memory_limit >= 0, "memory_limit cannot be {}", options.memory_limit);
  Options chosen = options;
  if (chosen.device.empty()) chosen.device = model.sketched_for.value_or("");
  runtime::StateSettings settings = {open_device(chosen), interface.ports, interface.links};
  if (settings.device) settings.device->budget = budget_for(options, settings.device->target);
  for (const runtime::Link& link : interface.links)
    settings.is_half.push_back(settings.device && is_half(link, options, model));
  settings.limit = options.state_limit;
  return settings;
}

}  // namespace pumice
