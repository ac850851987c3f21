// Buffers and images, whoever owns their memory.
#pragma once

#include <memory>

#include "device/device.h"
#include "device/hazards.h"
#include "device/vulkan/context.h"

namespace pumice::device::vulkan {

/// Host memory is coherent, so nothing is ever flushed.
class VulkanBuffer : public Buffer {
 public:
  /// Throws InputError unless it was created for `usage`.
  VkBuffer handle(VkBufferUsageFlags usage) const;
  VkDeviceAddress address() const;
  std::byte* host() const override { return host_; }

 protected:
  /// For once it has memory.
  void find_address(const Context& context);

  VkBuffer handle_ = VK_NULL_HANDLE;
  VkBufferUsageFlags usage_ = 0;
  VkDeviceAddress address_ = 0;
  std::byte* host_ = nullptr;
};

VkBufferCreateInfo describe_buffer(const Target& target, int64_t bytes, MemoryKind kind);

/// A buffer in an application's memory.
class ForeignBuffer final : public VulkanBuffer {
 public:
  /// The application's own.
  ForeignBuffer(const Context& context, VkBuffer handle, VkBufferUsageFlags usage);
  /// Ours, with no memory yet.
  ForeignBuffer(std::shared_ptr<Context> context, int64_t bytes);

  Needs needs() const;
  void bind(VkDeviceMemory memory, VkDeviceSize offset);

 private:
  std::shared_ptr<Context> context_;
  Owned<VkBuffer> owned_;
};

class VulkanImage final : public Image {
 public:
  /// An image that an application owns, and keeps in `layout` between runs.
  struct Foreign {
    VkImage handle;
    VkImageUsageFlags usage;
    VkImageLayout layout;
  };

  /// Ours, with no memory yet.
  VulkanImage(std::shared_ptr<Context> context, const ImageType& type);
  VulkanImage(std::shared_ptr<Context> context, const ImageType& type, const Foreign& image);

  Needs needs() const override;
  void bind(const Span& memory) override;
  void bind(VkDeviceMemory memory, VkDeviceSize offset);

  VkImage handle() const { return handle_; }
  VkImageView view() const { return view_.get(); }
  /// Throws InputError unless it was created for what `state` does.
  VkImageLayout layout(ImageState state) const;

 private:
  void create_view();

  std::shared_ptr<Context> context_;
  ImageType type_;
  Owned<VkImage> owned_;
  VkImage handle_;
  VkImageUsageFlags usage_;
  VkImageLayout resting_layout_ = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
  Owned<VkImageView> view_;
};

constexpr VkImageSubresourceRange whole_image = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

/// Of four lanes of `dtype`. Those that Vulkan has no format for are held as their bits.
VkFormat texel_format(DType dtype);
VkExtent3D to_vulkan(const Extents& extents);

inline const VulkanBuffer& buffer_of(const Span& span) {
  return static_cast<const VulkanBuffer&>(*span.buffer);
}
inline const VulkanImage& image_of(const Span& span) {
  return static_cast<const VulkanImage&>(*span.image);
}

}  // namespace pumice::device::vulkan
