#include "api/settings.h"

#include <algorithm>

#include "base/environment.h"
#include "base/error.h"
#include "base/lists.h"

namespace pumice {
namespace {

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

}  // namespace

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
                                      const Interface& interface,
                                      const std::optional<runtime::OpenDevice>& device) {
  require<InputError>(options.state_limit >= 0, "state_limit cannot be {}", options.state_limit);
  runtime::StateSettings settings = {device, interface.ports, interface.links};
  for (const runtime::Link& link : interface.links)
    settings.is_half.push_back(device && is_half(link, options, model));
  settings.limit = options.state_limit;
  return settings;
}

}  // namespace pumice
