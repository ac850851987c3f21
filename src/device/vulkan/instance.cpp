#include "device/vulkan/instance.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"

namespace pumice::device::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";
constexpr VkBool32 on = VK_TRUE;
constexpr VkBool32 off = VK_FALSE;

constexpr std::array<VkLayerSettingEXT, 4> validation_settings = {{
    {validation_layer, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
    // Without it, the layer does not count what kernels read and write.
    {validation_layer, "syncval_shader_accesses_heuristic", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1,
     &on},
    // With it, spirv-val would skip the kernels that it has seen in an earlier process.
    {validation_layer, "check_shaders_caching", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &off},
    // Without it, GPU-assisted validation takes all pointers of one type for one, and finds
    // accesses out of bounds that are not there.
    {validation_layer, "gpuav_safe_mode", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
}};

void require_validation_layer(const Api& api) {
  const auto layers = enumerate<VkLayerProperties>(api.EnumerateInstanceLayerProperties);
  const auto is_wanted = [](const VkLayerProperties& layer) {
    return std::string_view(layer.layerName) == validation_layer;
  };
  require<DeviceError>(
      std::ranges::any_of(layers, is_wanted),
      "validation was asked for, but {} is not installed; on Debian or Ubuntu: apt "
      "install vulkan-validationlayers",
      validation_layer);
}

bool has_extension(const Api& api, std::string_view name) {
  const auto extensions =
      enumerate<VkExtensionProperties>([&](uint32_t* count, VkExtensionProperties* items) {
        return api.EnumerateInstanceExtensionProperties(nullptr, count, items);
      });
  return std::ranges::any_of(extensions, [&](const auto& e) { return e.extensionName == name; });
}

}  // namespace

const std::shared_ptr<Instance>& Instance::get(bool validate) {
  if (validate) {
    static const auto& validated = *new std::shared_ptr<Instance>(new Instance(Api(), true));
    return validated;
  }
  static const auto& plain = *new std::shared_ptr<Instance>(new Instance(Api(), false));
  return plain;
}

Instance::Instance(PFN_vkGetInstanceProcAddr entry, VkInstance handle)
    : api_(entry), handle_(handle) {
  api_.load(handle_);
  require<DeviceError>(api_.GetPhysicalDeviceFeatures2 != nullptr,
                       "the instance must be created for Vulkan 1.1 or later");
}

Instance::Instance(const Api& api, bool validate) : api_(api) {
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pEngineName = "pumice",
                                         .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  VkLayerSettingsCreateInfoEXT settings = {
      .sType = VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
      .settingCount = validation_settings.size(),
      .pSettings = validation_settings.data()};
  std::vector<const char*> extensions;
  // MoltenVK is only listed for programs that ask for it.
  if (has_extension(api_, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags |= VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }
  if (validate) {
    require_validation_layer(api_);
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validation_layer;
    link(info, settings);
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  check(api_.CreateInstance(&info, nullptr, &handle_), "starting Vulkan");
  api_.load(handle_);
  if (validate) listen();
}

void Instance::listen() {
  const VkDebugUtilsMessengerCreateInfoEXT listener = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = receive,
      .pUserData = this};
  const VkResult result =
      api_.CreateDebugUtilsMessengerEXT(handle_, &listener, nullptr, &messenger_);
  if (result != VK_SUCCESS) api_.DestroyInstance(handle_, nullptr);
  check(result, "starting validation");
}

VkBool32 Instance::receive(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                           VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                           const VkDebugUtilsMessengerCallbackDataEXT* data, void* instance) {
  // GPU-assisted validation reports the features that it turns on for its own use.
  const std::string_view id = data->pMessageIdName != nullptr ? data->pMessageIdName : "";
  if (id == "WARNING-Setting-Limit-Adjusted") return VK_FALSE;
  auto& self = *static_cast<Instance*>(instance);
  const std::scoped_lock lock(self.mutex_);
  self.messages_.emplace_back(data->pMessage);
  return VK_FALSE;
}

void Instance::check_messages() {
  if (!validates()) return;
  const std::scoped_lock lock(mutex_);
  const std::vector<std::string> messages = std::exchange(messages_, {});
  if (!messages.empty()) fail<DeviceError>("Vulkan validation: {}", join(messages, "\n"));
}

}  // namespace pumice::device::vulkan
