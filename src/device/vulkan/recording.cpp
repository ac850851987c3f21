#include "device/vulkan/recording.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/lists.h"
#include "device/hazards.h"
#include "device/vulkan/memory.h"
#include "device/vulkan/pipeline.h"

namespace pumice::device::vulkan {
namespace {

/// On an H100, a thread that sleeps on a fence wakes 37 us later than one that polls it. Past this
/// time that no longer matters, and the core is better left to others.
constexpr std::chrono::milliseconds spin_time(5);

/// The kinds of command on one side of a barrier. Naming more than there are is slow: on an H100, a
/// barrier between all commands takes 5.5 us, and one between kernels 2.3.
struct Scope {
  VkPipelineStageFlags stages = 0;
  VkAccessFlags reads = 0;
  VkAccessFlags writes = 0;

  void include(const Command& command) {
    const bool is_copy = std::holds_alternative<Copy>(command);
    stages |= is_copy ? VK_PIPELINE_STAGE_TRANSFER_BIT : VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    reads |= is_copy ? VK_ACCESS_TRANSFER_READ_BIT : VK_ACCESS_SHADER_READ_BIT;
    writes |= is_copy ? VK_ACCESS_TRANSFER_WRITE_BIT : VK_ACCESS_SHADER_WRITE_BIT;
  }
  bool has_kernels() const { return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0; }
};

const VulkanPipeline& pipeline_of(const Dispatch& dispatch) {
  return static_cast<const VulkanPipeline&>(*dispatch.pipeline);
}

class VulkanRecording final : public Recording {
 public:
  VulkanRecording(std::shared_ptr<Context> context, std::span<const Command> commands,
                  Timing timing)
      : context_(std::move(context)),
        api_(context_->api()),
        fence_(context_, api_.CreateFence, api_.DestroyFence,
               VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "creating a fence") {
    create_descriptor_pool(commands);
    begin();
    if (timing != Timing::none) create_timestamps(timing == Timing::each ? commands.size() + 1 : 2);
    add_all(commands, timing);
    check(api_.EndCommandBuffer(commands_), "recording commands");
    context_->instance().check_messages();
  }

  void run() override {
    VkFence fence = fence_.get();
    check(api_.ResetFences(context_->device(), 1, &fence), "resetting a fence");
    context_->submit(commands_, fence);
    VkResult status = VK_NOT_READY;
    // A software driver needs the core that polling would take.
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    while (status == VK_NOT_READY && !context_->target().is_software &&
           std::chrono::steady_clock::now() < deadline) {
      status = api_.GetFenceStatus(context_->device(), fence);
    }
    if (status == VK_NOT_READY)
      status = api_.WaitForFences(context_->device(), 1, &fence, VK_TRUE, UINT64_MAX);
    check(status, "running the model");
    context_->instance().check_messages();
  }

  std::vector<double> times() const override {
    std::vector<uint64_t> ticks(timestamps_written_);
    check(api_.GetQueryPoolResults(context_->device(), timestamps_.get(), 0, ticks.size(),
                                   ticks.size() * sizeof(uint64_t), ticks.data(), sizeof(uint64_t),
                                   VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "reading timestamps");
    std::vector<double> milliseconds;
    for (size_t i = 1; i < ticks.size(); ++i) {
      milliseconds.push_back(static_cast<double>(ticks[i] - ticks[i - 1]) *
                             context_->adapter().nanoseconds_per_tick() / 1e6);
    }
    return milliseconds;
  }

  int64_t barriers() const override { return barriers_; }

 private:
  void create_descriptor_pool(std::span<const Command> commands) {
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 0};
    VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    for (const Command& command : commands) {
      const auto* dispatch = std::get_if<Dispatch>(&command);
      if (dispatch == nullptr || pipeline_of(*dispatch).set_layout.get() == VK_NULL_HANDLE)
        continue;
      info.maxSets += 1;
      size.descriptorCount += dispatch->arguments.size();
    }
    if (info.maxSets == 0) return;
    descriptors_ = {context_, api_.CreateDescriptorPool, api_.DestroyDescriptorPool, info,
                    "allocating descriptors"};
  }

  void begin() {
    pool_ = {context_, api_.CreateCommandPool, api_.DestroyCommandPool,
             VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = context_->adapter().queue_family()},
             "creating a command pool"};
    const VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool_.get(),
        .commandBufferCount = 1};
    check(api_.AllocateCommandBuffers(context_->device(), &allocation, &commands_),
          "allocating a command buffer");
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(api_.BeginCommandBuffer(commands_, &info), "recording commands");
  }

  void create_timestamps(uint32_t count) {
    require<UnsupportedError>(context_->adapter().has_timestamps(), "{} has no timestamps",
                              context_->target().name);
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = count};
    timestamps_ = {context_, api_.CreateQueryPool, api_.DestroyQueryPool, info,
                   "creating timestamps"};
    api_.CmdResetQueryPool(commands_, timestamps_.get(), 0, count);
    add_timestamp();
  }

  void add_timestamp() {
    api_.CmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(),
                           timestamps_written_++);
  }

  /// A run needs no barrier at its start: the one before it was waited for.
  void add_all(std::span<const Command> commands, Timing timing) {
    std::vector<bool> needs_barrier = find_barriers(commands);
    if (timing == Timing::each) needs_barrier.assign(commands.size(), true);
    // Each barrier names the commands from the last one up to the next. Those form a chain, which
    // also orders commands that are further apart.
    Scope recent;
    bool writes_host_memory = false;
    for (size_t i = 0; i < commands.size(); ++i) {
      if (needs_barrier[i] && i > 0) {
        Scope next;
        for (size_t j = i; j < commands.size() && (j == i || !needs_barrier[j]); ++j)
          next.include(commands[j]);
        barriers_ += recent.has_kernels() && next.has_kernels() ? 1 : 0;
        add_barrier(std::exchange(recent, {}), next);
      }
      recent.include(commands[i]);
      if (const auto* copy = std::get_if<Copy>(&commands[i]))
        writes_host_memory |= copy->to.buffer->host() != nullptr;
      std::visit([&](const auto& command) { add(command); }, commands[i]);
      if (timing == Timing::each) add_timestamp();
    }
    if (timing == Timing::whole) add_timestamp();
    if (writes_host_memory) {
      add_barrier({VK_PIPELINE_STAGE_TRANSFER_BIT, 0, VK_ACCESS_TRANSFER_WRITE_BIT},
                  {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, 0});
    }
  }

  void add_barrier(const Scope& before, const Scope& after) {
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = before.writes,
                                     .dstAccessMask = after.reads | after.writes};
    api_.CmdPipelineBarrier(commands_, before.stages, after.stages, 0, 1, &barrier, 0, nullptr, 0,
                            nullptr);
  }

  void add(const Copy& copy) {
    const VkBufferCopy region = {static_cast<VkDeviceSize>(copy.from.offset),
                                 static_cast<VkDeviceSize>(copy.to.offset),
                                 static_cast<VkDeviceSize>(copy.from.size)};
    api_.CmdCopyBuffer(commands_, buffer_of(copy.from).handle(), buffer_of(copy.to).handle(), 1,
                       &region);
  }

  void add(const Dispatch& dispatch) {
    const VulkanPipeline& pipeline = pipeline_of(dispatch);
    api_.CmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.pipeline.get());
    if (pipeline.set_layout.get() != VK_NULL_HANDLE) {
      bind_descriptors(pipeline, dispatch.arguments);
    } else {
      const auto addresses =
          map_each(dispatch.arguments, [](const Argument& argument) -> VkDeviceAddress {
            return buffer_of(argument.span).address() + argument.span.offset;
          });
      api_.CmdPushConstants(commands_, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                            addresses.size() * sizeof(VkDeviceAddress), addresses.data());
    }
    api_.CmdDispatch(commands_, pipeline.grid_x, pipeline.grid_y, 1);
  }

  void bind_descriptors(const VulkanPipeline& pipeline, const std::vector<Argument>& arguments) {
    VkDescriptorSetLayout layout = pipeline.set_layout.get();
    const VkDescriptorSetAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = descriptors_.get(),
        .descriptorSetCount = 1,
        .pSetLayouts = &layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(api_.AllocateDescriptorSets(context_->device(), &allocation, &set),
          "allocating descriptors");
    const Target& target = context_->target();
    const auto buffers = map_each(arguments, [&](const Argument& argument) {
      const Span& span = argument.span;
      require<UnsupportedError>(span.size <= target.limits.buffer_bytes,
                                "a tensor of {} bytes exceeds the {} that {} can bind", span.size,
                                target.limits.buffer_bytes, target.name);
      return VkDescriptorBufferInfo{buffer_of(span).handle(),
                                    static_cast<VkDeviceSize>(span.offset),
                                    static_cast<VkDeviceSize>(span.size)};
    });
    // A write runs on into the bindings that follow.
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = set,
                                        .descriptorCount = static_cast<uint32_t>(buffers.size()),
                                        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                        .pBufferInfo = buffers.data()};
    api_.UpdateDescriptorSets(context_->device(), 1, &write, 0, nullptr);
    api_.CmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.get(), 0,
                               1, &set, 0, nullptr);
  }

  std::shared_ptr<Context> context_;
  const Api& api_;
  Owned<VkFence> fence_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> timestamps_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  uint32_t timestamps_written_ = 0;
  int64_t barriers_ = 0;
};

}  // namespace

std::unique_ptr<Recording> record_commands(const std::shared_ptr<Context>& context,
                                           std::span<const Command> commands, Timing timing) {
  return std::make_unique<VulkanRecording>(context, commands, timing);
}

}  // namespace pumice::device::vulkan
