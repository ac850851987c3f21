// What a physical device can do, and what to enable on it.
#pragma once

#include <memory>
#include <vector>

#include "device/vulkan/instance.h"
#include "device/vulkan/vulkan.h"
#include "target/quirks.h"

namespace pumice::device::vulkan {

struct QueueFamily {
  uint32_t index;
  uint32_t timestamp_bits;
};

/// Its structures point at each other, so it does not move.
class Adapter {
 public:
  /// With `created`, it has only what a device that was created from that has enabled.
  Adapter(const Api& api, VkPhysicalDevice handle, QueueFamily queue,
          const VkDeviceCreateInfo* created = nullptr);
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  ~Adapter() = default;

  VkPhysicalDevice handle() const { return handle_; }
  uint32_t queue_family() const { return queue_.index; }
  bool has_timestamps() const { return queue_.timestamp_bits > 0; }
  const Description& description() const { return description_; }

  /// For vkCreateDevice: every feature and extension that the description relies on.
  const VkPhysicalDeviceFeatures2& features() const { return features_; }
  const std::vector<const char*>& extensions() const { return enabled_; }

  /// Whether a pipeline has to ask for the subgroup size of the description.
  bool must_pin_subgroup_size() const {
    return size_limits_.minSubgroupSize != size_limits_.maxSubgroupSize;
  }
  bool can_require_full_subgroups() const { return size_control_.computeFullSubgroups != 0; }
  /// Whether kernels may name the memory scope Device.
  bool has_device_scope() const { return has_device_scope_; }
  /// From one timestamp to a later one.
  double milliseconds_between(uint64_t start, uint64_t end) const;
  bool has_timelines() const { return timelines_.timelineSemaphore != 0; }
  int64_t image_granularity() const {
    return static_cast<int64_t>(properties_.properties.limits.bufferImageGranularity);
  }
  /// What a buffer's offset must be a multiple of.
  int64_t binding_alignment() const;
  /// Changes with whatever makes its compiled pipelines useless.
  Fingerprint fingerprint() const;

 private:
  void query(const Api& api, const VkDeviceCreateInfo* created);
  void keep_enabled_features(const VkDeviceCreateInfo& created);
  Identity identity() const;
  Features usable_features() const;
  int64_t compute_units() const;
  int64_t subgroup_size() const;
  std::optional<MatrixUnit> find_matrix_unit(const Api& api) const;
  Limits limits(const Api& api) const;

  VkPhysicalDevice handle_;
  QueueFamily queue_;
  std::vector<const char*> enabled_;
  Description description_;
  bool has_device_scope_ = true;

  VkPhysicalDeviceFeatures2 features_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDevice8BitStorageFeatures storage8_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features float16_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceBufferDeviceAddressFeatures address_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceTimelineSemaphoreFeatures timelines_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dots_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};

  VkPhysicalDeviceProperties2 properties_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroups_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocations_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr, VK_WHOLE_SIZE};
  VkPhysicalDeviceCooperativeMatrixPropertiesKHR matrix_stages_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
  VkPhysicalDeviceDriverProperties driver_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties float_controls_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties size_limits_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceShaderIntegerDotProductProperties dot_speeds_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
};

/// The family `index`, or else the first, provided that it can compute.
std::optional<QueueFamily> find_compute_queue(const Api& api, VkPhysicalDevice device,
                                              std::optional<uint32_t> index = std::nullopt);

/// The instance's devices that have Vulkan 1.1 and a compute queue.
std::vector<std::shared_ptr<const Adapter>> find_adapters(const Instance& instance);

}  // namespace pumice::device::vulkan
