#include "device/vulkan/encoder.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/lists.h"
#include "device/pieces.h"
#include "device/pooling.h"
#include "device/submits.h"
#include "device/vulkan/pipeline.h"
#include "device/vulkan/resources.h"

namespace pumice::device::vulkan {
namespace {

const VulkanPipeline& pipeline_of(const Dispatch& dispatch) {
  return static_cast<const VulkanPipeline&>(*dispatch.pipeline);
}

VkDescriptorType descriptor_of(const Argument& argument) {
  return descriptor_type(argument.span.image != nullptr, argument.is_written);
}

}  // namespace

/// The kinds of command on one side of a barrier. Naming more than there are is slow: on an H100, a
/// barrier between all commands takes 5.5 us, and one between kernels 2.3.
struct Encoder::Scope {
  VkPipelineStageFlags stages = 0;
  VkAccessFlags reads = 0;
  VkAccessFlags writes = 0;

  static Scope of(std::span<const Command> commands) {
    Scope scope;
    for (const Command& command : commands) {
      const Scope own = std::holds_alternative<Dispatch>(command) ? kernels() : copies();
      scope = {scope.stages | own.stages, scope.reads | own.reads, scope.writes | own.writes};
    }
    return scope;
  }
  static Scope kernels() {
    return {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
            VK_ACCESS_SHADER_WRITE_BIT};
  }
  static Scope copies() {
    return {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
            VK_ACCESS_TRANSFER_WRITE_BIT};
  }
  static Scope host() {
    return {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, VK_ACCESS_HOST_WRITE_BIT};
  }
  static Scope everything() {
    return {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT,
            VK_ACCESS_MEMORY_WRITE_BIT};
  }
  bool has_kernels() const { return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0; }
};

Encoder::Encoder(VulkanDevice& device, VkCommandBuffer buffer, std::span<const Command> commands,
                 const std::function<void()>& after_each)
    : context_(device.context()), api_(context_->api()), buffer_(buffer) {
  std::vector<Command> rewritten;
  if (const int64_t bytes = pool_bytes(commands); bytes > 0) {
    pool_ = device.allocate(bytes, MemoryKind::device, {});
    commands = rewritten = with_pool(commands, *pool_);
  }
  commands = rewritten = with_windows(commands);
  create_descriptor_pool(commands);
  // Our own earlier runs were waited for, and so will this be. An application's work may be
  // neither.
  const Scope outside = context_->is_adopted() ? Scope::everything() : Scope();
  // Each barrier names the phases on both sides of it. Those form a chain, which also orders
  // commands that are further apart.
  Scope recent = outside;
  for (const Phase& phase : find_phases(commands, after_each != nullptr)) {
    const Scope next = phase.commands.empty() ? outside : Scope::of(phase.commands);
    barriers_ += recent.has_kernels() && next.has_kernels() ? 1 : 0;
    add_barrier(recent, next, phase.transitions);
    recent = next;
    for (const Command& command : phase.commands) {
      std::visit([&](const auto& one) { add(one); }, command);
      const auto* copy = std::get_if<Copy>(&command);
      const bool fills_pool = pool_ && copy != nullptr && copy->to.buffer == pool_.get();
      if (after_each && !fills_pool) after_each();
    }
  }
  const auto downloads = [](const Command& command) {
    const auto* copy = std::get_if<Copy>(&command);
    return copy != nullptr && copy->to.image == nullptr && copy->to.buffer->host() != nullptr;
  };
  if (std::ranges::any_of(commands, downloads)) add_barrier(Scope::copies(), Scope::host());
}

void Encoder::create_descriptor_pool(std::span<const Command> commands) {
  VkDescriptorPoolCreateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO};
  std::map<VkDescriptorType, uint32_t> counts;
  for (const Command& command : commands) {
    const auto* dispatch = std::get_if<Dispatch>(&command);
    if (dispatch == nullptr || pipeline_of(*dispatch).takes_addresses()) continue;
    info.maxSets += 1;
    for (const Argument& argument : dispatch->arguments) ++counts[descriptor_of(argument)];
  }
  if (info.maxSets == 0) return;
  const auto sizes = map_each(counts, [](const auto& count) {
    return VkDescriptorPoolSize{count.first, count.second};
  });
  info.poolSizeCount = sizes.size();
  info.pPoolSizes = sizes.data();
  descriptors_ = {context_, api_.CreateDescriptorPool, api_.DestroyDescriptorPool, info,
                  "allocating descriptors"};
}

void Encoder::add_barrier(const Scope& before, const Scope& after,
                          std::span<const Transition> transitions) {
  const VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = before.writes,
                                  .dstAccessMask = after.reads | after.writes};
  std::vector<VkImageMemoryBarrier> images;
  for (const Transition& transition : transitions) {
    const auto& image = static_cast<const VulkanImage&>(*transition.image);
    if (image.layout(transition.from) == image.layout(transition.to)) continue;
    images.push_back({.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                      .srcAccessMask = memory.srcAccessMask,
                      .dstAccessMask = memory.dstAccessMask,
                      .oldLayout = image.layout(transition.from),
                      .newLayout = image.layout(transition.to),
                      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                      .image = image.handle(),
                      .subresourceRange = whole_image});
  }
  if (images.empty() && (before.stages == 0 || after.stages == 0)) return;
  constexpr VkPipelineStageFlags first = VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
  constexpr VkPipelineStageFlags last = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
  api_.CmdPipelineBarrier(buffer_, before.stages != 0 ? before.stages : first,
                          after.stages != 0 ? after.stages : last, 0, 1, &memory, 0, nullptr,
                          images.size(), images.data());
}

void Encoder::add(const Clear& clear) {
  const Span& span = clear.span;
  if (span.image == nullptr) {
    api_.CmdFillBuffer(buffer_, buffer_of(span).handle(VK_BUFFER_USAGE_TRANSFER_DST_BIT),
                       span.offset, span.size, 0);
    return;
  }
  const VkClearColorValue zeros = {};
  api_.CmdClearColorImage(buffer_, image_of(span).handle(),
                          image_of(span).layout(ImageState::copied_to), &zeros, 1, &whole_image);
}

void Encoder::add(const Copy& copy) {
  const auto source = [&] { return buffer_of(copy.from).handle(VK_BUFFER_USAGE_TRANSFER_SRC_BIT); };
  const auto target = [&] { return buffer_of(copy.to).handle(VK_BUFFER_USAGE_TRANSFER_DST_BIT); };
  const auto from = static_cast<VkDeviceSize>(copy.from.offset);
  const auto to = static_cast<VkDeviceSize>(copy.to.offset);
  const VkBufferImageCopy texels = {.bufferOffset = copy.to.image != nullptr ? from : to,
                                    .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                    .imageExtent = to_vulkan(copy.texels)};
  if (copy.to.image != nullptr) {
    const VulkanImage& image = image_of(copy.to);
    api_.CmdCopyBufferToImage(buffer_, source(), image.handle(),
                              image.layout(ImageState::copied_to), 1, &texels);
  } else if (copy.from.image != nullptr) {
    const VulkanImage& image = image_of(copy.from);
    api_.CmdCopyImageToBuffer(buffer_, image.handle(), image.layout(ImageState::copied_from),
                              target(), 1, &texels);
  } else {
    const VkBufferCopy bytes = {from, to, static_cast<VkDeviceSize>(copy.from.size)};
    api_.CmdCopyBuffer(buffer_, source(), target(), 1, &bytes);
  }
}

void Encoder::add(const Dispatch& dispatch) {
  const VulkanPipeline& pipeline = pipeline_of(dispatch);
  api_.CmdBindPipeline(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.pipeline.get());
  if (pipeline.takes_addresses()) {
    const auto addresses =
        map_each(dispatch.arguments, [](const Argument& argument) -> VkDeviceAddress {
          return buffer_of(argument.span).address() + argument.span.offset;
        });
    api_.CmdPushConstants(buffer_, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          addresses.size() * sizeof(VkDeviceAddress), addresses.data());
  } else {
    bind_descriptors(pipeline, dispatch.arguments);
    // Validation takes a kernel to write all that a descriptor reaches.
    if (context_->is_validated() && std::ranges::any_of(dispatch.arguments, &Argument::is_shared))
      add_barrier(Scope::kernels(), Scope::kernels());
  }
  add_workgroups(pipeline, dispatch.part);
}

void Encoder::add_workgroups(const VulkanPipeline& pipeline, const Part& part) {
  if (part.count == 1) {
    api_.CmdDispatch(buffer_, pipeline.grid[0], pipeline.grid[1], 1);
    return;
  }
  const auto [first, count] = workgroups_of(part, pipeline.grid);
  api_.CmdDispatchBase(buffer_, first[0], first[1], 0, count[0], count[1], 1);
}

void Encoder::bind_descriptors(const VulkanPipeline& pipeline,
                               const std::vector<Argument>& arguments) {
  VkDescriptorSetLayout layout = pipeline.set_layout.get();
  const VkDescriptorSetAllocateInfo allocation = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = descriptors_.get(),
      .descriptorSetCount = 1,
      .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  context_->check(api_.AllocateDescriptorSets(context_->device(), &allocation, &set),
                  "allocating descriptors");
  for (uint32_t i = 0; i < arguments.size(); ++i) write_descriptor(set, i, arguments[i]);
  api_.CmdBindDescriptorSets(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.get(), 0, 1,
                             &set, 0, nullptr);
}

void Encoder::write_descriptor(VkDescriptorSet set, uint32_t binding, const Argument& argument) {
  const Span& span = argument.span;
  VkDescriptorImageInfo image = {};
  VkDescriptorBufferInfo buffer = {};
  if (span.image != nullptr) {
    image.imageView = image_of(span).view();
    image.imageLayout =
        image_of(span).layout(argument.is_written ? ImageState::stored : ImageState::sampled);
  } else {
    invariant(span.size <= context_->target().limits.buffer_bytes,
              "a binding of {} bytes was not split", span.size);
    buffer = {buffer_of(span).handle(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
              static_cast<VkDeviceSize>(span.offset), static_cast<VkDeviceSize>(span.size)};
  }
  const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = set,
                                      .dstBinding = binding,
                                      .descriptorCount = 1,
                                      .descriptorType = descriptor_of(argument),
                                      .pImageInfo = &image,
                                      .pBufferInfo = &buffer};
  api_.UpdateDescriptorSets(context_->device(), 1, &write, 0, nullptr);
}

}  // namespace pumice::device::vulkan
