#include "device/vulkan/resources.h"

#include "base/dtype.h"
#include "base/error.h"
#include "base/integers.h"
#include "device/vulkan/memory.h"

namespace pumice::device::vulkan {
namespace {

constexpr VkImageUsageFlags every_image_usage =
    VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
    VK_IMAGE_USAGE_TRANSFER_DST_BIT;

std::string_view usage_name(VkBufferUsageFlags usage) {
  switch (usage) {
    case VK_BUFFER_USAGE_TRANSFER_SRC_BIT: return "TRANSFER_SRC";
    case VK_BUFFER_USAGE_TRANSFER_DST_BIT: return "TRANSFER_DST";
    case VK_BUFFER_USAGE_STORAGE_BUFFER_BIT: return "STORAGE_BUFFER";
    default: return "SHADER_DEVICE_ADDRESS";
  }
}

}  // namespace

VkBuffer VulkanBuffer::handle(VkBufferUsageFlags usage) const {
  require<InputError>((usage_ & usage) != 0, "a tensor's buffer lacks VK_BUFFER_USAGE_{}_BIT",
                      usage_name(usage));
  return handle_;
}

VkDeviceAddress VulkanBuffer::address() const {
  handle(VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
  return address_;
}

void VulkanBuffer::find_address(const Context& context) {
  if (!context.target().features.address) return;
  if ((usage_ & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) == 0) return;
  const VkBufferDeviceAddressInfo query = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                           .buffer = handle_};
  address_ = context.api().GetBufferDeviceAddressKHR(context.device(), &query);
}

VkBufferCreateInfo describe_buffer(const Target& target, int64_t bytes, MemoryKind kind) {
  VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<VkDeviceSize>(bytes),
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (is_host_memory(kind)) return info;
  info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  if (target.features.address) info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  return info;
}

ForeignBuffer::ForeignBuffer(const Context& context, VkBuffer handle, VkBufferUsageFlags usage) {
  handle_ = handle;
  usage_ = usage;
  find_address(context);
}

ForeignBuffer::ForeignBuffer(std::shared_ptr<Context> context, int64_t bytes)
    : context_(std::move(context)) {
  const VkBufferCreateInfo info = describe_buffer(context_->target(), bytes, MemoryKind::device);
  owned_ = {context_, context_->api().CreateBuffer, context_->api().DestroyBuffer, info,
            "creating a buffer"};
  handle_ = owned_.get();
  usage_ = info.usage;
}

Needs ForeignBuffer::needs() const {
  VkMemoryRequirements found;
  context_->api().GetBufferMemoryRequirements(context_->device(), handle_, &found);
  return {static_cast<int64_t>(found.size),
          std::max(static_cast<int64_t>(found.alignment), granule), found.memoryTypeBits};
}

void ForeignBuffer::bind(VkDeviceMemory memory, VkDeviceSize offset) {
  context_->check(context_->api().BindBufferMemory(context_->device(), handle_, memory, offset),
                  "binding a buffer");
  find_address(*context_);
}

VulkanImage::VulkanImage(std::shared_ptr<Context> context, const ImageType& type)
    : context_(std::move(context)),
      type_(type),
      owned_(context_, context_->api().CreateImage, context_->api().DestroyImage,
             VkImageCreateInfo{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = type.storage == Storage::texture2d ? VK_IMAGE_TYPE_2D
                                                                               : VK_IMAGE_TYPE_3D,
                               .format = texel_format(type.dtype),
                               .extent = to_vulkan(type.extents),
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = every_image_usage},
             "creating an image"),
      handle_(owned_.get()),
      usage_(every_image_usage) {}

VulkanImage::VulkanImage(std::shared_ptr<Context> context, const ImageType& type,
                         const Foreign& image)
    : context_(std::move(context)),
      type_(type),
      handle_(image.handle),
      usage_(image.usage),
      resting_layout_(image.layout) {
  create_view();
}

Needs VulkanImage::needs() const {
  VkMemoryRequirements found;
  context_->api().GetImageMemoryRequirements(context_->device(), handle_, &found);
  // An image and a buffer that share a page of this size alias, even if their bytes do not.
  const int64_t page = context_->adapter().image_granularity();
  return {round_up(static_cast<int64_t>(found.size), page),
          std::max(static_cast<int64_t>(found.alignment), page), found.memoryTypeBits};
}

void VulkanImage::bind(const Span& memory) {
  bind_image(*memory.buffer, memory.offset, handle_);
  create_view();
}

void VulkanImage::bind(VkDeviceMemory memory, VkDeviceSize offset) {
  context_->check(context_->api().BindImageMemory(context_->device(), handle_, memory, offset),
                  "binding an image");
  create_view();
}

void VulkanImage::create_view() {
  const VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                      .image = handle_,
                                      .viewType = type_.storage == Storage::texture2d
                                                      ? VK_IMAGE_VIEW_TYPE_2D
                                                      : VK_IMAGE_VIEW_TYPE_3D,
                                      .format = texel_format(type_.dtype),
                                      .subresourceRange = whole_image};
  view_ = {context_, context_->api().CreateImageView, context_->api().DestroyImageView, info,
           "creating an image's view"};
}

VkImageLayout VulkanImage::layout(ImageState state) const {
  const auto given = [&](VkImageUsageFlags usage, std::string_view name, VkImageLayout layout) {
    require<InputError>((usage_ & usage) != 0, "a tensor's image lacks VK_IMAGE_USAGE_{}_BIT",
                        name);
    return layout;
  };
  switch (state) {
    case ImageState::sampled:
      return given(VK_IMAGE_USAGE_SAMPLED_BIT, "SAMPLED", VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    case ImageState::stored:
      return given(VK_IMAGE_USAGE_STORAGE_BIT, "STORAGE", VK_IMAGE_LAYOUT_GENERAL);
    case ImageState::copied_from:
      return given(VK_IMAGE_USAGE_TRANSFER_SRC_BIT, "TRANSFER_SRC",
                   VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    case ImageState::copied_to:
      return given(VK_IMAGE_USAGE_TRANSFER_DST_BIT, "TRANSFER_DST",
                   VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    case ImageState::undefined:
      // An application's image may hold more than the tensor, and that is not ours to lose.
      return owned_.get() == VK_NULL_HANDLE ? resting_layout_ : VK_IMAGE_LAYOUT_UNDEFINED;
    default: return resting_layout_;
  }
}

VkFormat texel_format(DType dtype) {
  if (dtype == DType::f32) return VK_FORMAT_R32G32B32A32_SFLOAT;
  if (dtype == DType::f16) return VK_FORMAT_R16G16B16A16_SFLOAT;
  const bool has_sign = is_signed(dtype);
  switch (size_of(dtype)) {
    case 1: return has_sign ? VK_FORMAT_R8G8B8A8_SINT : VK_FORMAT_R8G8B8A8_UINT;
    case 2: return has_sign ? VK_FORMAT_R16G16B16A16_SINT : VK_FORMAT_R16G16B16A16_UINT;
    case 4: return has_sign ? VK_FORMAT_R32G32B32A32_SINT : VK_FORMAT_R32G32B32A32_UINT;
    default: fail<InternalError>("no texel holds {}", dtype);
  }
}

VkExtent3D to_vulkan(const Extents& extents) {
  return {static_cast<uint32_t>(extents[0]), static_cast<uint32_t>(extents[1]),
          static_cast<uint32_t>(extents[2])};
}

}  // namespace pumice::device::vulkan
