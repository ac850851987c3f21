// The logical device and its queue: what every other Vulkan object needs, and keeps alive.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "device/vulkan/adapter.h"

namespace pumice::device::vulkan {

class Context {
 public:
  /// An application's device. `queue_mutex` may be null.
  struct Adopted {
    VkDevice device;
    VkQueue queue;
    std::mutex* queue_mutex;
  };

  /// Creates a device.
  Context(std::shared_ptr<Instance> instance, std::shared_ptr<const Adapter> adapter);
  Context(std::shared_ptr<Instance> instance, std::shared_ptr<const Adapter> adapter,
          const Adopted& adopted);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Instance& instance() const { return *instance_; }
  const Adapter& adapter() const { return *adapter_; }
  const Target& target() const { return adapter_->description().target; }
  const Api& api() const { return api_; }
  VkDevice device() const { return device_; }
  bool is_adopted() const { return is_adopted_; }
  /// Whether a validation layer may be watching.
  bool is_validated() const { return is_adopted_ || instance_->validates(); }

  bool is_lost() const { return is_lost_; }
  /// As the free function, and remembers a loss.
  void check(VkResult result, std::string_view doing);

  /// Any thread may submit. Throws DeviceError if the device has been lost.
  void submit(const VkSubmitInfo& work, VkFence fence);
  /// For when a wait has failed: work may still be using what the error is about to free. If this
  /// fails too, the device counts as lost.
  void drain();

 private:
  std::shared_ptr<Instance> instance_;
  std::shared_ptr<const Adapter> adapter_;
  Api api_;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::mutex own_mutex_;
  std::mutex* queue_mutex_ = &own_mutex_;
  bool is_adopted_ = false;
  std::atomic<bool> is_lost_ = false;
};

/// Owns a handle that a vkCreate function makes and a vkDestroy function ends.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  template <class Create, class Info>
  Owned(std::shared_ptr<Context> context, const Create& create, Destroy destroy, const Info& info,
        std::string_view doing) {
    Handle made = VK_NULL_HANDLE;
    context->check(create(context->device(), &info, nullptr, &made), doing);
    handle_ = std::shared_ptr<Handle>(new Handle(made),
                                      [context = std::move(context), destroy](Handle* handle) {
                                        destroy(context->device(), *handle, nullptr);
                                        delete handle;
                                      });
  }

  Handle get() const { return handle_ ? *handle_ : VK_NULL_HANDLE; }

 private:
  std::shared_ptr<Handle> handle_;
};

}  // namespace pumice::device::vulkan
