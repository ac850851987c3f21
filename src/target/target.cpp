#include "target/target.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/lists.h"

namespace pumice {
namespace {

struct Switch {
  std::string_view name;
  bool (*is_on)(const Target&);
  void (*turn_off)(Target&);
};

/// Sizes of memory stay, since they decide what can run and not how.
void lower_limits(Target& target) {
  for (int64_t Limits::*limit :
       {&Limits::threads, &Limits::shared_bytes, &Limits::grid_width, &Limits::buffers,
        &Limits::image_2d, &Limits::image_3d, &Limits::sampled_images, &Limits::storage_images}) {
    target.limits.*limit = Limits().*limit;
  }
}

constexpr auto switches = std::to_array<Switch>({
    // No kernel uses NVIDIA's second version, so hiding it changes nothing.
    {"coopmat2", [](const Target&) { return false; }, [](Target&) {}},
    {"coopmat", [](const Target& t) { return t.matrix.has_value(); },
     [](Target& t) { t.matrix.reset(); }},
    {"fragments", [](const Target& t) { return t.matrix && t.matrix->lanes; },
     [](Target& t) {
       if (t.matrix) t.matrix->lanes.reset();
     }},
    {"fp16", [](const Target& t) { return t.features.fp16; },
     [](Target& t) {
       t.features.fp16 = t.features.storage16 = false;
       t.matrix.reset();
     }},
    {"int64", [](const Target& t) { return t.features.int64; },
     [](Target& t) { t.features.int64 = false; }},
    {"int8", [](const Target& t) { return t.features.storage8 || t.features.integer_dot; },
     [](Target& t) { t.features.storage8 = t.features.integer_dot = false; }},
    {"subgroups", [](const Target& t) { return t.subgroup_size > 0; },
     [](Target& t) {
       t.subgroup_size = 0;
       t.matrix.reset();
     }},
    {"address", [](const Target& t) { return t.features.address; },
     [](Target& t) { t.features.address = false; }},
    // Leaves the least that Vulkan guarantees.
    {"limits", [](const Target&) { return false; }, lower_limits},
});

}  // namespace

Target without_features(Target target, std::string_view names) {
  while (!names.empty()) {
    const size_t end = std::min(names.find_first_of(", "), names.size());
    const std::string name = lowercase(names.substr(0, end));
    names.remove_prefix(std::min(end + 1, names.size()));
    if (name.empty()) continue;
    const auto* found = std::ranges::find(switches, name, &Switch::name);
    if (found == switches.end()) {
      fail<InputError>("cannot disable '{}': the features are {}", name,
                       join(map_each(switches, [](const Switch& s) { return s.name; })));
    }
    found->turn_off(target);
  }
  return target;
}

std::vector<std::string> feature_names(const Target& target) {
  std::vector<std::string> names;
  for (const Switch& feature : switches) {
    if (feature.is_on(target)) names.emplace_back(feature.name);
  }
  return names;
}

}  // namespace pumice
