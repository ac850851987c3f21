// What is made of a driver's answers. They are those of the real one, edited.
#include "device/vulkan/adapter.h"

#include <gtest/gtest.h>

#include "api/devices.h"

namespace pumice::test {
namespace {

namespace backend = device::vulkan;
using Edit = void (*)(VkPhysicalDeviceProperties2&);

const backend::Instance& instance() { return *backend::Instance::get(validation_is_forced()); }

template <Edit Change>
void VKAPI_CALL edited_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* answer) {
  instance().api().GetPhysicalDeviceProperties2(device, answer);
  Change(*answer);
}

template <Edit Change>
backend::Adapter adapter_with(uint32_t timestamp_bits = 64) {
  backend::Api api = instance().api();
  api.GetPhysicalDeviceProperties2 = edited_properties<Change>;
  return {api, backend::find_adapters(instance()).at(0)->handle(), {0, timestamp_bits}};
}

template <Edit Change>
Target target_with() {
  return adapter_with<Change>().description().target;
}

template <class Structure>
void set(VkPhysicalDeviceProperties2& all, VkStructureType type, auto Structure::*member,
         auto value) {
  for (auto* next = static_cast<VkBaseOutStructure*>(all.pNext); next != nullptr;
       next = next->pNext) {
    if (next->sType == type) reinterpret_cast<Structure*>(next)->*member = value;
  }
}

void many_bindings_of_each_kind(VkPhysicalDeviceProperties2& all) {
  VkPhysicalDeviceLimits& limits = all.properties.limits;
  limits.maxPerStageDescriptorStorageBuffers = limits.maxPerStageDescriptorSampledImages =
      limits.maxPerStageDescriptorStorageImages = 1000;
  limits.maxDescriptorSetStorageBuffers = limits.maxDescriptorSetSampledImages = 1000;
  limits.maxDescriptorSetStorageImages = 24;
  limits.maxPerStageResources = 128;
}

TEST(Adapter, KeepsToTheLimitsOfASetAndOfAllBindingsTogether) {
  const Limits limits = target_with<many_bindings_of_each_kind>().limits;
  EXPECT_EQ(limits.storage_images, 24);
  EXPECT_EQ(limits.buffers + limits.sampled_images + limits.storage_images, 128);
}

void small_buffers(VkPhysicalDeviceProperties2& all) {
  set(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
      &VkPhysicalDeviceMaintenance4Properties::maxBufferSize, 1U << 29U);
}

TEST(Adapter, AllocatesNoMoreThanABufferMayHold) {
  EXPECT_EQ(target_with<small_buffers>().limits.allocation_bytes, 1 << 29);
}

void no_rounding_mode(VkPhysicalDeviceProperties2& all) {
  set(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES,
      &VkPhysicalDeviceFloatControlsProperties::shaderRoundingModeRTEFloat16, VK_FALSE);
}

TEST(Adapter, ConvertsToFp16OnlyWhereItCanAskForRounding) {
  EXPECT_FALSE(target_with<no_rounding_mode>().features.fp16);
}

void matrices_elsewhere(VkPhysicalDeviceProperties2& all) {
  set(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR,
      &VkPhysicalDeviceCooperativeMatrixPropertiesKHR::cooperativeMatrixSupportedStages,
      VK_SHADER_STAGE_FRAGMENT_BIT);
}

TEST(Adapter, UsesMatricesOnlyIfKernelsMay) {
  EXPECT_FALSE(target_with<matrices_elsewhere>().matrix);
}

void turnip(VkPhysicalDeviceProperties2& all) {
  all.properties.vendorID = 0x5143;
  set(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
      &VkPhysicalDeviceDriverProperties::driverID, VK_DRIVER_ID_MESA_TURNIP);
}

TEST(Adapter, WorksAroundQuirks) {
  const Target target = target_with<turnip>();
  EXPECT_TRUE(target.prefers_textures);
  EXPECT_EQ(target.subgroup_size, 0);
}

void microsecond_ticks(VkPhysicalDeviceProperties2& all) {
  all.properties.limits.timestampPeriod = 1000;
}

TEST(Adapter, TimesAcrossTheEndOfANarrowCounter) {
  constexpr uint64_t end = uint64_t{1} << 36U;
  EXPECT_EQ(adapter_with<microsecond_ticks>(36).milliseconds_between(end - 500, 1500), 2);
  EXPECT_EQ(adapter_with<microsecond_ticks>().milliseconds_between(end - 500, end + 1500), 2);
}

}  // namespace
}  // namespace pumice::test
