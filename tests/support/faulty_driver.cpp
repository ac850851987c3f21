#include "support/faulty_driver.h"

#include <mutex>
#include <utility>

#include "device/vulkan/vulkan_device.h"
#include "runtime/devices.h"

namespace pumice::test {
namespace {

namespace backend = device::vulkan;

struct Ledger {
  Fault fault;
  bool has_struck = false;
  bool poses_as_gpu = false;
  std::map<std::string, int64_t> calls;
  std::map<std::string, int64_t> live;
};

std::mutex mutex;
Ledger ledger;
const backend::Instance* real = nullptr;

bool strikes(const std::string& function) {
  const std::scoped_lock lock(mutex);
  const int64_t number = ledger.calls[function]++ - ledger.fault.first;
  if (function != ledger.fault.function || number < 0 || number >= ledger.fault.times) return false;
  ledger.has_struck = true;
  return true;
}

void count_object(const std::string& function) {
  static const std::map<std::string, std::string> alike = {
      {"AllocateMemory", "CreateMemory"},
      {"FreeMemory", "DestroyMemory"},
      {"CreateComputePipelines", "CreatePipeline"}};
  const std::string& name = alike.contains(function) ? alike.at(function) : function;
  const std::scoped_lock lock(mutex);
  for (const auto& [verb, change] : {std::pair<std::string, int>("Create", 1), {"Destroy", -1}}) {
    if (!name.starts_with(verb)) continue;
    const std::string type = name.substr(verb.size());
    ledger.live[type] += change;
    if (ledger.live[type] == 0) ledger.live.erase(type);
  }
}

/// Stands in for the function that `Tag` names.
template <class Tag, class Function>
struct Hook;

template <class Tag, class Result, class... Args>
struct Hook<Tag, Result(VKAPI_PTR*)(Args...)> {
  static inline std::string name;
  static inline Result(VKAPI_PTR* next)(Args...) = nullptr;

  static VKAPI_ATTR Result VKAPI_CALL call(Args... args) {
    if constexpr (std::is_same_v<Result, VkResult>) {
      if (strikes(name)) return ledger.fault.result;
      const VkResult result = next(args...);
      if (result == VK_SUCCESS) count_object(name);
      return name == "QueueWaitIdle" && ledger.fault.spoils_draining ? ledger.fault.result : result;
    } else {
      count_object(name);
      return next(args...);
    }
  }

  /// The loader's own function, where it gives one, serves every device.
  static PFN_vkVoidFunction install(const char* full_name, PFN_vkVoidFunction found) {
    name = full_name + 2;
    const PFN_vkVoidFunction own = real->api().GetInstanceProcAddr(real->handle(), full_name);
    next = reinterpret_cast<decltype(next)>(own != nullptr ? own : found);
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  }
};

VKAPI_ATTR void VKAPI_CALL get_properties(VkPhysicalDevice device,
                                          VkPhysicalDeviceProperties2* properties) {
  real->api().GetPhysicalDeviceProperties2(device, properties);
  if (ledger.poses_as_gpu)
    properties->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_in_device(VkDevice device, const char* name);

/// All of pumice's functions, and the allocator's that can fail or free.
PFN_vkVoidFunction hooked(const char* name, PFN_vkVoidFunction found) {
  const std::string_view wanted = name;
  if (found == nullptr) return nullptr;
  if (wanted == "vkGetDeviceProcAddr") return reinterpret_cast<PFN_vkVoidFunction>(find_in_device);
  if (wanted == "vkGetPhysicalDeviceProperties2")
    return reinterpret_cast<PFN_vkVoidFunction>(get_properties);
#define PUMICE_HOOK(function) {"vk" #function, Hook<struct function, PFN_vk##function>::install},
  static const std::map<std::string_view, PFN_vkVoidFunction (*)(const char*, PFN_vkVoidFunction)>
      hooks = {
          // clang-format off
      PUMICE_VULKAN_GLOBAL_FUNCTIONS(PUMICE_HOOK)
      PUMICE_VULKAN_INSTANCE_FUNCTIONS(PUMICE_HOOK) PUMICE_VULKAN_DEVICE_FUNCTIONS(PUMICE_HOOK)
      PUMICE_HOOK(AllocateMemory) PUMICE_HOOK(FreeMemory) PUMICE_HOOK(MapMemory)
          // clang-format on
      };
#undef PUMICE_HOOK
  return hooks.contains(wanted) ? hooks.at(wanted)(name, found) : found;
}

PFN_vkVoidFunction find_in_device(VkDevice device, const char* name) {
  return hooked(name, real->api().GetDeviceProcAddr(device, name));
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_in_instance(VkInstance instance, const char* name) {
  return hooked(name, real->api().GetInstanceProcAddr(instance, name));
}

}  // namespace

FaultyDriver::FaultyDriver(Kind kind, bool validate, Fault fault)
    : kind_(kind), validate_(validate) {
  real = backend::Instance::get(validate).get();
  ledger = {.fault = std::move(fault), .poses_as_gpu = kind != Kind::full};
}

FaultyDriver::~FaultyDriver() { runtime::remove_device(id_); }

PFN_vkGetInstanceProcAddr FaultyDriver::entry() { return find_in_instance; }

std::string FaultyDriver::open() {
  const auto instance = std::make_shared<backend::Instance>(find_in_instance, real->handle());
  std::shared_ptr<const backend::Adapter> adapter = backend::find_adapters(*instance).at(0);
  if (kind_ == Kind::bare) {
    const VkDeviceCreateInfo nothing = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    const backend::QueueFamily queue = {adapter->queue_family(), adapter->has_timestamps()};
    adapter =
        std::make_shared<backend::Adapter>(instance->api(), adapter->handle(), queue, &nothing);
  }
  const auto context = std::make_shared<backend::Context>(instance, adapter);
  id_ =
      runtime::add_device(std::make_shared<backend::VulkanDevice>(context), adapter->description());
  return id_;
}

void FaultyDriver::close() {
  runtime::remove_device(std::exchange(id_, ""));
  backend::Instance::get(validate_)->check_messages();
}

void FaultyDriver::heal() {
  const std::scoped_lock lock(mutex);
  if (ledger.has_struck) ledger.fault.times = 0;
}

bool FaultyDriver::has_struck() {
  const std::scoped_lock lock(mutex);
  return ledger.has_struck;
}

std::map<std::string, int64_t> FaultyDriver::calls() {
  const std::scoped_lock lock(mutex);
  return ledger.calls;
}

std::map<std::string, int64_t> FaultyDriver::live_objects() {
  const std::scoped_lock lock(mutex);
  return ledger.live;
}

}  // namespace pumice::test
