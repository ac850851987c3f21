#include "device/vulkan/adapter.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/text.h"

namespace pumice::device::vulkan {
namespace {

Driver driver_of(VkDriverId id) {
  switch (id) {
    case VK_DRIVER_ID_MOLTENVK: return Driver::moltenvk;
    case VK_DRIVER_ID_NVIDIA_PROPRIETARY: return Driver::nvidia;
    case VK_DRIVER_ID_MESA_TURNIP: return Driver::turnip;
    default: return Driver::other;
  }
}

/// Each kind of binding has a limit for a stage and one for a set, and all kinds share a third.
void set_bindings(Limits& limits, const VkPhysicalDeviceLimits& given) {
  limits.buffers =
      std::min(given.maxPerStageDescriptorStorageBuffers, given.maxDescriptorSetStorageBuffers);
  limits.sampled_images =
      std::min(given.maxPerStageDescriptorSampledImages, given.maxDescriptorSetSampledImages);
  limits.storage_images =
      std::min(given.maxPerStageDescriptorStorageImages, given.maxDescriptorSetStorageImages);
  const int64_t all = given.maxPerStageResources;
  if (limits.buffers + limits.sampled_images + limits.storage_images <= all) return;
  limits.sampled_images = std::min(limits.sampled_images, all / 4);
  limits.storage_images = std::min(limits.storage_images, all / 4);
  limits.buffers = std::min(limits.buffers, all - limits.sampled_images - limits.storage_images);
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return DeviceKind::discrete;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return DeviceKind::integrated;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return DeviceKind::software;
    default: return DeviceKind::other;
  }
}

/// The structure in `chain` that has the type of `blank`, or else `blank`, with no chain of its
/// own.
template <class Structure>
Structure find_in(const void* chain, Structure blank) {
  for (const auto* next = static_cast<const VkBaseInStructure*>(chain); next != nullptr;
       next = next->pNext) {
    if (next->sType == blank.sType) blank = *reinterpret_cast<const Structure*>(next);
  }
  blank.pNext = nullptr;
  return blank;
}

std::set<std::string> offered_extensions(const Api& api, VkPhysicalDevice device) {
  std::set<std::string> names;
  const auto extensions =
      enumerate<VkExtensionProperties>([&](uint32_t* count, VkExtensionProperties* items) {
        return api.EnumerateDeviceExtensionProperties(device, nullptr, count, items);
      });
  for (const VkExtensionProperties& extension : extensions) names.emplace(extension.extensionName);
  return names;
}

}  // namespace

Adapter::Adapter(const Api& api, VkPhysicalDevice handle, QueueFamily queue,
                 const VkDeviceCreateInfo* created)
    : handle_(handle), queue_(queue) {
  query(api, created);
  has_device_scope_ = memory_model_.vulkanMemoryModel <= memory_model_.vulkanMemoryModelDeviceScope;
  if (created != nullptr) keep_enabled_features(*created);
  const VkPhysicalDeviceFeatures core = features_.features;
  // The core features that we do not use stay off, since robustBufferAccess costs time.
  features_.features = {.shaderFloat64 = core.shaderFloat64, .shaderInt64 = core.shaderInt64};
  address_.bufferDeviceAddressCaptureReplay = address_.bufferDeviceAddressMultiDevice = VK_FALSE;
  matrices_.cooperativeMatrixRobustBufferAccess = VK_FALSE;

  description_.kind = kind_of(properties_.properties.deviceType);
  description_.driver = message("{} {}", driver_.driverName, driver_.driverInfo);
  Target& target = description_.target;
  target.name = properties_.properties.deviceName;
  target.is_software = description_.kind == DeviceKind::software;
  target.compute_units = compute_units();
  target.limits = limits(api);
  target.features = usable_features();
  target.subgroup_size = subgroup_size();
  target.matrix = find_matrix_unit(api);
  target = with_quirks(target, identity());
}

/// Asks for extensions by name even where a later Vulkan has absorbed them: one path serves all.
void Adapter::query(const Api& api, const VkDeviceCreateInfo* created) {
  const std::set<std::string> offered = offered_extensions(api, handle_);
  const std::set<std::string> usable =
      created == nullptr ? offered
                         : std::set<std::string>(
                               created->ppEnabledExtensionNames,
                               created->ppEnabledExtensionNames + created->enabledExtensionCount);
  const auto enable = [&](const char* extension) {
    if (usable.contains(extension)) enabled_.push_back(extension);
    return usable.contains(extension);
  };
  link(features_, storage16_);
  link(properties_, subgroups_);
  link(properties_, allocations_);
  enable("VK_KHR_portability_subset");
  if (enable(VK_KHR_8BIT_STORAGE_EXTENSION_NAME)) link(features_, storage8_);
  if (enable(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)) link(features_, float16_);
  if (enable(VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME)) link(features_, address_);
  if (enable(VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME)) link(features_, memory_model_);
  if (enable(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) {
    link(features_, matrices_);
    link(properties_, matrix_stages_);
  }
  if (enable(VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME)) link(features_, timelines_);
  if (enable(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) link(properties_, float_controls_);
  if (enable(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) link(features_, dots_);
  if (enable(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
    link(features_, size_control_);
    link(properties_, size_limits_);
  }
  if (offered.contains(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME))
    link(properties_, dot_speeds_);
  if (offered.contains(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) link(properties_, buffers_);
  if (offered.contains(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) link(properties_, driver_);
  if (offered.contains(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) link(properties_, nvidia_);
  if (offered.contains(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) link(properties_, amd_);
  api.GetPhysicalDeviceFeatures2(handle_, &features_);
  api.GetPhysicalDeviceProperties2(handle_, &properties_);
}

/// An application enables a feature in its extension's structure, or in that of a later Vulkan.
void Adapter::keep_enabled_features(const VkDeviceCreateInfo& created) {
  const auto given = [&]<class Structure>(const Structure& ours) {
    return find_in(created.pNext, Structure{ours.sType});
  };
  const auto v11 = given(
      VkPhysicalDeviceVulkan11Features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES});
  const auto v12 = given(
      VkPhysicalDeviceVulkan12Features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES});
  const auto v13 = given(
      VkPhysicalDeviceVulkan13Features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES});
  const auto keep = [&](auto& ours, auto feature, VkBool32 in_later_vulkan) {
    ours.*feature &= given(ours).*feature | in_later_vulkan;
  };
  features_.features =
      created.pEnabledFeatures != nullptr ? *created.pEnabledFeatures : given(features_).features;
  keep(storage16_, &decltype(storage16_)::storageBuffer16BitAccess, v11.storageBuffer16BitAccess);
  keep(storage8_, &decltype(storage8_)::storageBuffer8BitAccess, v12.storageBuffer8BitAccess);
  keep(float16_, &decltype(float16_)::shaderFloat16, v12.shaderFloat16);
  keep(address_, &decltype(address_)::bufferDeviceAddress, v12.bufferDeviceAddress);
  keep(memory_model_, &decltype(memory_model_)::vulkanMemoryModel, v12.vulkanMemoryModel);
  keep(timelines_, &decltype(timelines_)::timelineSemaphore, v12.timelineSemaphore);
  keep(size_control_, &decltype(size_control_)::subgroupSizeControl, v13.subgroupSizeControl);
  keep(size_control_, &decltype(size_control_)::computeFullSubgroups, v13.computeFullSubgroups);
  keep(dots_, &decltype(dots_)::shaderIntegerDotProduct, v13.shaderIntegerDotProduct);
  keep(matrices_, &decltype(matrices_)::cooperativeMatrix, VK_FALSE);
  const auto model = given(memory_model_);
  has_device_scope_ = (model.vulkanMemoryModel | v12.vulkanMemoryModel) <=
                      (model.vulkanMemoryModelDeviceScope | v12.vulkanMemoryModelDeviceScope);
}

Identity Adapter::identity() const {
  const VkPhysicalDeviceProperties& device = properties_.properties;
  return {
      .vendor = vendor_of(device.vendorID),
      .driver = driver_of(driver_.driverID),
      .device = device.deviceID,
      .vulkan = {VK_API_VERSION_MAJOR(device.apiVersion), VK_API_VERSION_MINOR(device.apiVersion),
                 VK_API_VERSION_PATCH(device.apiVersion)},
      .least_subgroup_size = size_limits_.minSubgroupSize,
      .warps_per_unit = nvidia_.shaderWarpsPerSM,
      .has_mixed_dot = dot_speeds_.integerDotProduct4x8BitPackedMixedSignednessAccelerated != 0};
}

Features Adapter::usable_features() const {
  const VkPhysicalDeviceFloatControlsProperties& controls = float_controls_;
  Features has;
  has.fp64 = features_.features.shaderFloat64 != 0;
  has.int64 = features_.features.shaderInt64 != 0;
  // Unless told to round, a driver may truncate. Kernels round for themselves where it cannot be.
  has.fp16 = float16_.shaderFloat16 != 0 && controls.shaderSignedZeroInfNanPreserveFloat16 != 0 &&
             controls.shaderRoundingModeRTEFloat16 != 0 &&
             controls.shaderRoundingModeRTEFloat32 != 0 &&
             (!has.fp64 || controls.shaderRoundingModeRTEFloat64 != 0);
  has.preserves_nan = controls.shaderSignedZeroInfNanPreserveFloat32 != 0 &&
                      (!has.fp64 || controls.shaderSignedZeroInfNanPreserveFloat64 != 0);
  has.storage16 = storage16_.storageBuffer16BitAccess != 0;
  has.storage8 = storage8_.storageBuffer8BitAccess != 0;
  has.address = address_.bufferDeviceAddress != 0;
  // Where a GPU's driver emulates the instruction, floats are quicker.
  has.integer_dot = dots_.shaderIntegerDotProduct != 0 &&
                    (dot_speeds_.integerDotProduct4x8BitPackedSignedAccelerated != 0 ||
                     description_.kind == DeviceKind::software);
  return has;
}

/// A counter of fewer than 64 bits wraps.
double Adapter::milliseconds_between(uint64_t start, uint64_t end) const {
  const uint64_t ticks = (end - start) & (UINT64_MAX >> (64 - queue_.timestamp_bits));
  return static_cast<double>(ticks) * properties_.properties.limits.timestampPeriod / 1e6;
}

int64_t Adapter::binding_alignment() const {
  const VkDeviceSize least = properties_.properties.limits.minStorageBufferOffsetAlignment;
  return std::max(static_cast<int64_t>(least), granule);
}

Fingerprint Adapter::fingerprint() const {
  const VkPhysicalDeviceProperties& device = properties_.properties;
  return Fingerprint::of(device.vendorID, device.deviceID, device.driverVersion,
                         std::span(device.pipelineCacheUUID), description_.driver);
}

int64_t Adapter::compute_units() const {
  if (const uint32_t count = std::max(nvidia_.shaderSMCount, amd_.activeComputeUnitCount))
    return count;
  // Vulkan itself does not say, so guess.
  switch (description_.kind) {
    case DeviceKind::software: return std::max(std::thread::hardware_concurrency(), 1U);
    case DeviceKind::discrete: return 32;
    default: return 8;
  }
}

int64_t Adapter::subgroup_size() const {
  constexpr VkSubgroupFeatureFlags needed =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  const bool can_shuffle = (subgroups_.supportedOperations & needed) == needed &&
                           (subgroups_.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (!can_shuffle || !can_require_full_subgroups()) return 0;
  if (!must_pin_subgroup_size()) return size_limits_.minSubgroupSize;
  const bool can_pin = size_control_.subgroupSizeControl != 0 &&
                       (size_limits_.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  return can_pin ? std::clamp(32U, size_limits_.minSubgroupSize, size_limits_.maxSubgroupSize) : 0;
}

std::optional<MatrixUnit> Adapter::find_matrix_unit(const Api& api) const {
  const Target& target = description_.target;
  if (matrices_.cooperativeMatrix == 0 || memory_model_.vulkanMemoryModel == 0 ||
      (matrix_stages_.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0 ||
      !target.features.fp16 || target.subgroup_size == 0) {
    return std::nullopt;
  }
  using Shape = VkCooperativeMatrixPropertiesKHR;
  const auto shapes = enumerate<Shape>(
      [&](uint32_t* count, Shape* items) {
        return api.GetPhysicalDeviceCooperativeMatrixPropertiesKHR(handle_, count, items);
      },
      {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  std::optional<MatrixUnit> best;
  for (const Shape& s : shapes) {
    const bool is_half_to_float = s.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && s.BType == s.AType &&
                                  s.CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
                                  s.ResultType == s.CType;
    const auto is_tileable = [](uint32_t extent) { return extent == 8 || extent == 16; };
    const bool is_usable = is_half_to_float && s.scope == VK_SCOPE_SUBGROUP_KHR &&
                           s.saturatingAccumulation == 0 && is_tileable(s.MSize) &&
                           is_tileable(s.NSize) && is_tileable(s.KSize) &&
                           std::min({s.MSize * s.NSize, s.MSize * s.KSize, s.KSize * s.NSize}) >=
                               2 * target.subgroup_size;
    if (is_usable &&
        (!best || int64_t{s.MSize} * s.NSize * s.KSize > best->m * best->n * best->k)) {
      best = {s.MSize, s.NSize, s.KSize};
    }
  }
  return best;
}

Limits Adapter::limits(const Api& api) const {
  VkPhysicalDeviceMemoryProperties memory;
  api.GetPhysicalDeviceMemoryProperties(handle_, &memory);
  VkDeviceSize largest_heap = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      largest_heap = std::max(largest_heap, heap.size);
  }
  const VkPhysicalDeviceLimits& given = properties_.properties.limits;
  uint32_t threads =
      std::min(given.maxComputeWorkGroupInvocations, given.maxComputeWorkGroupSize[0]);
  if (must_pin_subgroup_size() && subgroup_size() > 0) {
    threads =
        std::min<int64_t>(threads, size_limits_.maxComputeWorkgroupSubgroups * subgroup_size());
  }
  Limits limits = {
      .threads = threads,
      .shared_bytes = given.maxComputeSharedMemorySize,
      .grid_width = given.maxComputeWorkGroupCount[0],
      .buffer_bytes = given.maxStorageBufferRange,
      .allocation_bytes = static_cast<int64_t>(std::min(
          {allocations_.maxMemoryAllocationSize, buffers_.maxBufferSize, VkDeviceSize{INT64_MAX}})),
      .memory_bytes = static_cast<int64_t>(largest_heap),
      // A cache line at least, so that whole-line accesses stay whole.
      .buffer_alignment = std::max<int64_t>(binding_alignment(), 128),
      .push_constant_bytes = given.maxPushConstantsSize,
      .image_2d = given.maxImageDimension2D,
      .image_3d = given.maxImageDimension3D};
  set_bindings(limits, given);
  return limits;
}

std::optional<QueueFamily> find_compute_queue(const Api& api, VkPhysicalDevice device,
                                              std::optional<uint32_t> index) {
  const auto families =
      enumerate<VkQueueFamilyProperties>([&](uint32_t* count, VkQueueFamilyProperties* items) {
        api.GetPhysicalDeviceQueueFamilyProperties(device, count, items);
        return VK_SUCCESS;
      });
  for (uint32_t i = 0; i < families.size(); ++i) {
    if (index.value_or(i) == i && (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0)
      return {{i, families[i].timestampValidBits}};
  }
  return std::nullopt;
}

std::vector<std::shared_ptr<const Adapter>> find_adapters(const Instance& instance) {
  const Api& api = instance.api();
  std::vector<std::shared_ptr<const Adapter>> adapters;
  for (VkPhysicalDevice device :
       enumerate<VkPhysicalDevice>([&](uint32_t*count, VkPhysicalDevice*items) {
         const VkResult result = api.EnumeratePhysicalDevices(instance.handle(), count, items);
         // What the loader answers when drivers are installed but none has a device.
         return result == VK_ERROR_INITIALIZATION_FAILED ? VK_ERROR_INCOMPATIBLE_DRIVER : result;
       })) {
    VkPhysicalDeviceProperties properties;
    api.GetPhysicalDeviceProperties(device, &properties);
    const auto family = find_compute_queue(api, device);
    if (properties.apiVersion >= VK_API_VERSION_1_1 && family) {
      adapters.push_back(std::make_shared<Adapter>(api, device, *family));
    }
  }
  if (adapters.empty()) check(VK_ERROR_INCOMPATIBLE_DRIVER, "listing devices");
  return adapters;
}

}  // namespace pumice::device::vulkan
