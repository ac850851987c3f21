// The logical device and its queue: what every other Vulkan object needs, and keeps alive.
#pragma once

#include <memory>
#include <mutex>

#include "device/vulkan/adapter.h"

namespace pumice::device::vulkan {

class Context {
 public:
  Context(Instance& instance, std::unique_ptr<Adapter> adapter);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Instance& instance() const { return instance_; }
  const Adapter& adapter() const { return *adapter_; }
  const Target& target() const { return adapter_->description().target; }
  const Api& api() const { return api_; }
  VkDevice device() const { return device_; }

  /// Any thread may submit.
  void submit(VkCommandBuffer commands, VkFence fence);

 private:
  Instance& instance_;
  std::unique_ptr<Adapter> adapter_;
  Api api_;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::mutex queue_mutex_;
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
    check(create(context->device(), &info, nullptr, &made), doing);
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
