#include "pumice/vulkan.h"

#include <algorithm>

#include "api/session_access.h"
#include "api/tensor_access.h"
#include "base/error.h"
#include "device/vulkan/encoder.h"
#include "device/vulkan/resources.h"
#include "device/vulkan/vulkan_device.h"

namespace pumice::vulkan {
namespace {

namespace backend = device::vulkan;
using runtime::Backing;

std::shared_ptr<backend::Instance> instance_of(const PhysicalDevice& physical) {
  require<InputError>(physical.get_instance_proc_addr != nullptr &&
                          physical.instance != VK_NULL_HANDLE && physical.handle != VK_NULL_HANDLE,
                      "a PhysicalDevice needs all three of its members");
  auto instance =
      std::make_shared<backend::Instance>(physical.get_instance_proc_addr, physical.instance);
  VkPhysicalDeviceProperties properties;
  instance->api().GetPhysicalDeviceProperties(physical.handle, &properties);
  require<DeviceError>(properties.apiVersion >= VK_API_VERSION_1_1, "{} does not have Vulkan 1.1",
                       properties.deviceName);
  return instance;
}

/// Hiding matrices spares their probe.
runtime::OpenDevice opened(const std::string& id) {
  return runtime::open_device(id, false, "coopmat");
}

bool is_adopted(const runtime::OpenDevice& device) {
  const auto* own = dynamic_cast<const backend::VulkanDevice*>(device.device.get());
  return own != nullptr && own->context()->is_adopted();
}

const std::shared_ptr<backend::Context>& context_of(const runtime::OpenDevice& device) {
  return static_cast<const backend::VulkanDevice&>(*device.device).context();
}

Tensor tensor_in(TensorData data, const runtime::OpenDevice& device,
                 const runtime::Tenant& capacity, std::unique_ptr<device::Buffer> buffer,
                 std::unique_ptr<device::Image> image) {
  data.backing = std::make_shared<Backing>(device, capacity, std::move(buffer), std::move(image));
  return TensorAccess::wrap(data.resized(data.shape));
}

DType lane_type(const VkImageCreateInfo& image) {
  if (image.format == VK_FORMAT_R8G8B8A8_UNORM) {
    require<InputError>((image.flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) != 0,
                        "a UNORM image is used as integers, so it needs "
                        "VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT");
    return DType::u8;
  }
  for (const DType dtype : {DType::f32, DType::f16, DType::i8, DType::i16, DType::i32, DType::u8,
                            DType::u16, DType::u32}) {
    if (backend::texel_format(dtype) == image.format) return dtype;
  }
  fail<UnsupportedError>(
      "an image of VkFormat {} cannot be a tensor: it must be RGBA of floats or "
      "integers, or R8G8B8A8_UNORM",
      static_cast<int>(image.format));
}

Backing& unbound_backing(const TensorData& data) {
  require<InputError>(!data.backing->is_bound(), "the tensor has its memory already");
  return *data.backing;
}

}  // namespace

struct Wishes::State {
  State(const backend::Api& api, VkPhysicalDevice handle) : adapter(api, handle, {}) {}

  backend::Adapter adapter;
};

Wishes::Wishes(const PhysicalDevice& physical)
    : state_(std::make_shared<State>(instance_of(physical)->api(), physical.handle)) {}

const VkPhysicalDeviceFeatures2& Wishes::features() const { return state_->adapter.features(); }
std::span<const char* const> Wishes::extensions() const { return state_->adapter.extensions(); }

Device::Device(const PhysicalDevice& physical, VkDevice handle,
               const VkDeviceCreateInfo& created_with, const Queue& queue) {
  const auto instance = instance_of(physical);
  require<InputError>(handle != VK_NULL_HANDLE && queue.handle != VK_NULL_HANDLE,
                      "the device or its queue is a null handle");
  const auto family = backend::find_compute_queue(instance->api(), physical.handle, queue.family);
  if (!family) fail<InputError>("queue family {} cannot compute", queue.family);
  const auto adapter =
      std::make_shared<backend::Adapter>(instance->api(), physical.handle, *family, &created_with);
  auto context = std::make_shared<backend::Context>(
      instance, adapter, backend::Context::Adopted{handle, queue.handle, queue.mutex});
  id_ = runtime::add_device(std::make_shared<backend::VulkanDevice>(std::move(context)),
                            adapter->description());
}

Device::~Device() { runtime::remove_device(id_); }

Tensor Device::wrap(VkBuffer buffer, const VkBufferCreateInfo& created_with, VkDeviceSize offset,
                    DType dtype, const Shape& shape, const TensorOptions& options) const {
  const runtime::OpenDevice device = opened(id_);
  const backend::Context& context = *context_of(device);
  require<InputError>(buffer != VK_NULL_HANDLE && options.storage == Storage::buffer,
                      "this needs a buffer, and a tensor whose storage is one");
  const auto alignment = static_cast<VkDeviceSize>(context.adapter().binding_alignment());
  require<InputError>(offset % alignment == 0, "the offset {} is not a multiple of {}", offset,
                      alignment);
  const auto room = static_cast<int64_t>(created_with.size - std::min(offset, created_with.size));
  require<InputError>(room >= device::granule, "the buffer has only {} bytes after the offset",
                      room);
  const int64_t bytes = room - room % device::granule;
  Tensor tensor = tensor_in(
      TensorData::describe(dtype, shape, options), device, {bytes},
      std::make_unique<backend::ForeignBuffer>(context, buffer, created_with.usage), nullptr);
  TensorAccess::get(tensor).backing->bind(static_cast<int64_t>(offset));
  return tensor;
}

Tensor Device::wrap(VkImage image, const VkImageCreateInfo& created_with, VkImageLayout layout,
                    const Shape& shape, const TensorOptions& options) const {
  const runtime::OpenDevice device = opened(id_);
  const VkImageCreateInfo& info = created_with;
  require<InputError>(
      image != VK_NULL_HANDLE && info.imageType != VK_IMAGE_TYPE_1D &&
          info.tiling == VK_IMAGE_TILING_OPTIMAL && info.samples == VK_SAMPLE_COUNT_1_BIT,
      "this needs an image of 2 or 3 dimensions, with optimal tiling and one sample");
  require<InputError>((info.usage & (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT)) != 0,
                      "the image needs SAMPLED or STORAGE usage");
  require<InputError>(
      layout != VK_IMAGE_LAYOUT_UNDEFINED && layout != VK_IMAGE_LAYOUT_PREINITIALIZED,
      "no image can be left in the layout UNDEFINED or PREINITIALIZED");
  require<InputError>(!shape.empty(), "a scalar cannot be in an image");
  TensorOptions texture = options;
  texture.storage = info.imageType == VK_IMAGE_TYPE_2D ? Storage::texture2d : Storage::texture3d;
  if (info.format == VK_FORMAT_R8G8B8A8_UNORM && !texture.quantization)
    texture.quantization = {1.0F / 255};
  const device::ImageType type = {
      texture.storage, lane_type(info), {info.extent.width, info.extent.height, info.extent.depth}};
  Tensor tensor = tensor_in(
      TensorData::describe(type.dtype, shape, texture), device, {0, type}, nullptr,
      std::make_unique<backend::VulkanImage>(
          context_of(device), type, backend::VulkanImage::Foreign{image, info.usage, layout}));
  TensorAccess::get(tensor).backing->bind(0);
  return tensor;
}

Tensor Device::unbound(DType dtype, const Shape& shape, const TensorOptions& options) const {
  const runtime::OpenDevice device = opened(id_);
  TensorData data = TensorData::describe(dtype, shape, options);
  if (!data.fits_in_image(device.target.limits)) data.storage = Storage::buffer;
  const runtime::Tenant tenant = data.tenant();
  if (tenant.image)
    return tensor_in(data, device, tenant, nullptr, device.device->create_image(*tenant.image));
  return tensor_in(data, device, tenant,
                   std::make_unique<backend::ForeignBuffer>(context_of(device),
                                                            runtime::whole_granules(tenant.bytes)),
                   nullptr);
}

VkMemoryRequirements memory_requirements(const Tensor& tensor) {
  const TensorData data = TensorAccess::get(tensor);
  const Backing& backing = unbound_backing(data);
  const device::Needs needs =
      backing.foreign_image() != nullptr
          ? backing.foreign_image()->needs()
          : static_cast<const backend::ForeignBuffer&>(*backing.foreign_buffer()).needs();
  return {static_cast<VkDeviceSize>(needs.bytes), static_cast<VkDeviceSize>(needs.alignment),
          needs.memory_types};
}

void bind(const Tensor& tensor, VkDeviceMemory memory, VkDeviceSize offset) {
  const VkDeviceSize alignment = memory_requirements(tensor).alignment;
  require<InputError>(memory != VK_NULL_HANDLE && offset % alignment == 0,
                      "this needs memory, at an offset that is a multiple of {}", alignment);
  const TensorData data = TensorAccess::get(tensor);
  Backing& backing = *data.backing;
  if (backing.foreign_image() == nullptr) {
    static_cast<backend::ForeignBuffer&>(*backing.foreign_buffer()).bind(memory, offset);
    backing.bind(0);
    return;
  }
  static_cast<backend::VulkanImage&>(*backing.foreign_image()).bind(memory, offset);
  backing.bind(0);
  // An image must be written before it is read.
  backing.clear();
}

Recorded record(Session& session, VkCommandBuffer commands, const Inputs& inputs,
                const std::map<std::string, Tensor>& into) {
  require<InputError>(commands != VK_NULL_HANDLE, "the command buffer is a null handle");
  require<InputError>(!into.empty(), "a recorded run needs a tensor for an output to go into");
  const TensorData output = TensorAccess::get(into.begin()->second);
  const std::optional<runtime::OpenDevice>& device = output.backing->device();
  if (!device || !is_adopted(*device))
    fail<InputError>("only a run on a vulkan::Device can be recorded, not one on {}",
                     id_of(device));
  runtime::Prepared prepared = SessionAccess::prepare(session, inputs, into);
  // Whatever is wrong with a tensor shows before the application's command buffer is touched.
  device->device->record(prepared.commands);
  prepared.owners.push_back(std::make_shared<backend::Encoder>(
      static_cast<backend::VulkanDevice&>(*device->device), commands, prepared.commands));
  return std::make_shared<decltype(prepared.owners)>(std::move(prepared.owners));
}

}  // namespace pumice::vulkan
