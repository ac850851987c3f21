#include "target/target.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/lists.h"

namespace pumice {
namespace {

struct Switch {
  std::string_view name;
  bool (*is_on)(const Target&);
  void (*turn_off)(Target&);
};

/// Any buffer may start at a multiple of this.
constexpr int64_t largest_alignment = Limits().buffer_alignment;

struct Lowerable {
  std::string_view name;
  int64_t Limits::*limit;
  int64_t least;  ///< That kernels can be written for.
};

constexpr auto lowerables = std::to_array<Lowerable>({
    {"threads", &Limits::threads, Limits().threads},
    {"shared_bytes", &Limits::shared_bytes, Limits().shared_bytes},
    {"grid_width", &Limits::grid_width, 1},
    {"buffers", &Limits::buffers, Limits().buffers},
    {"buffer_bytes", &Limits::buffer_bytes, largest_alignment},
    {"allocation_bytes", &Limits::allocation_bytes, largest_alignment},
    {"push_constant_bytes", &Limits::push_constant_bytes, 0},
    {"image_2d", &Limits::image_2d, 0},
    {"image_3d", &Limits::image_3d, 0},
    {"sampled_images", &Limits::sampled_images, 0},
    {"storage_images", &Limits::storage_images, 0},
});

void lower_limits(Target& target) {
  for (const Lowerable& one : lowerables)
    target.limits.*one.limit = std::min(target.limits.*one.limit, Limits().*one.limit);
}

void lower_limit(Limits& limits, std::string_view name, std::string_view number) {
  const auto* found = std::ranges::find(lowerables, name, &Lowerable::name);
  require<InputError>(found != lowerables.end(), "cannot lower '{}': the limits are {}", name,
                      join(map_each(lowerables, [](const Lowerable& one) { return one.name; })));
  int64_t value = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
  require<InputError>(
      error == std::errc() && end == number.data() + number.size() && value >= found->least,
      "cannot lower {} to '{}': it takes a whole number, from {} up", name, number, found->least);
  limits.*found->limit = std::min(limits.*found->limit, value);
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
    {"fp16", [](const Target& t) { return t.features.fp16 || t.features.storage16; },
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

int64_t Limits::window_bytes() const {
  return std::max<int64_t>(std::min(buffer_bytes, allocation_bytes) / largest_alignment, 1) *
         largest_alignment;
}

int64_t Limits::piece_bytes() const {
  return std::max<int64_t>(allocation_bytes / window_bytes(), 1) * window_bytes();
}

Target without_features(Target target, std::string_view names) {
  while (!names.empty()) {
    const size_t end = std::min(names.find_first_of(", "), names.size());
    const std::string name = lowercase(names.substr(0, end));
    names.remove_prefix(std::min(end + 1, names.size()));
    if (name.empty()) continue;
    if (const size_t sign = name.find('='); sign != std::string::npos) {
      lower_limit(target.limits, name.substr(0, sign), name.substr(sign + 1));
      continue;
    }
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
