#include "device/catalog.h"

#include <optional>

#include "base/error.h"
#include "base/lists.h"
#include "device/opencl/opencl.h"
#include "device/vulkan/vulkan.h"

namespace pumice::device {
namespace {

Listing list(std::string_view back_end, bool is_validated,
             const std::function<std::vector<Description>()>& describe,
             const std::function<std::shared_ptr<Device>(size_t)>& open) {
  Listing listing;
  try {
    for (const Description& found : describe()) {
      const size_t index = listing.entries.size();
      listing.entries.push_back(
          {message("{}:{}", back_end, index), found, is_validated, [=] { return open(index); }});
    }
  } catch (const DeviceError& error) {
    listing.problem = error.what();
  }
  return listing;
}

bool matches(const Entry& entry, const std::string& wanted) {
  return entry.id == wanted || entry.id.starts_with(wanted + ":") ||
         lowercase(entry.description.target.name).find(wanted) != std::string::npos;
}

std::optional<Entry> best_match(const Listing& listing, const std::string& wanted) {
  std::optional<Entry> best;
  for (const Entry& entry : listing.entries) {
    if (matches(entry, wanted) && (!best || entry.description.kind > best->description.kind))
      best = entry;
  }
  return best;
}

bool is_hardware(const std::optional<Entry>& entry) {
  return entry && entry->description.kind != DeviceKind::software;
}

/// A missing layer leaves the validated list empty. OpenCL would then step in for the same GPU, and
/// nothing would be validated.
void require_validation(const Listing& validated, const std::string& wanted) {
  if (validated.problem.empty()) return;
  require<DeviceError>(!best_match(list_vulkan(false), wanted), "{}", validated.problem);
}

/// A Vulkan GPU, else an OpenCL one, else Vulkan's software driver.
Entry choose_best(const Listing& vulkan) {
  const std::optional<Entry> best = best_match(vulkan, "");
  if (is_hardware(best)) return *best;
  if (const std::optional<Entry> other = best_match(list_opencl(), ""); is_hardware(other))
    return *other;
  require<DeviceError>(best.has_value(), "{}", vulkan.problem);
  return *best;
}

[[noreturn]] void refuse(const std::string& choice, const Listing& meant, bool validate) {
  require<DeviceError>(meant.problem.empty(), "{}", meant.problem);
  std::vector<std::string> names;
  for (const Entry& entry : concatenated(list_vulkan(validate).entries, list_opencl().entries))
    names.push_back(message("{} ({})", entry.id, entry.description.target.name));
  fail<InputError>("there is no device '{}'. The devices are {} and cpu", choice, join(names));
}

}  // namespace

Listing list_vulkan(bool validate) {
  return list(
      "vulkan", validate, [=] { return vulkan::list_devices(validate); },
      [=](size_t index) { return vulkan::open_device(index, validate); });
}

Listing list_opencl() { return list("opencl", false, opencl::list_devices, opencl::open_device); }

Entry choose(const std::string& choice, bool validate) {
  const std::string wanted = lowercase(choice);
  const bool means_opencl = wanted.starts_with("opencl");
  const Listing meant = means_opencl ? list_opencl() : list_vulkan(validate);
  if (validate && !means_opencl) require_validation(meant, wanted);
  if (wanted.empty()) return choose_best(meant);
  std::optional<Entry> found = best_match(meant, wanted);
  if (!found) found = best_match(list_opencl(), wanted);
  if (!found) refuse(choice, meant, validate);
  return *found;
}

}  // namespace pumice::device
