#include "device/vulkan/recording.h"

#include <optional>

#include "base/error.h"
#include "device/vulkan/encoder.h"
#include "device/vulkan/submitter.h"

namespace pumice::device::vulkan {
namespace {

class VulkanRecording final : public Recording {
 public:
  VulkanRecording(VulkanDevice& device, std::span<const Command> commands, Timing timing)
      : context_(device.context()), api_(context_->api()), submitter_(context_) {
    begin();
    if (timing != Timing::none) create_timestamps(timing == Timing::each ? commands.size() + 1 : 2);
    std::function<void()> after_each;
    if (timing == Timing::each) after_each = [this] { add_timestamp(); };
    barriers_ = encoder_.emplace(device, commands_, commands, after_each).barriers();
    if (timing == Timing::whole) add_timestamp();
    context_->check(api_.EndCommandBuffer(commands_), "recording commands");
    context_->instance().check_messages();
  }

  void run(Waiting waiting) override {
    submitter_.run(commands_, waiting);
    context_->instance().check_messages();
  }

  std::vector<double> times() const override {
    std::vector<uint64_t> ticks(timestamps_written_);
    context_->check(
        api_.GetQueryPoolResults(context_->device(), timestamps_.get(), 0, ticks.size(),
                                 ticks.size() * sizeof(uint64_t), ticks.data(), sizeof(uint64_t),
                                 VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "reading timestamps");
    std::vector<double> milliseconds;
    for (size_t i = 1; i < ticks.size(); ++i)
      milliseconds.push_back(context_->adapter().milliseconds_between(ticks[i - 1], ticks[i]));
    return milliseconds;
  }

  int64_t barriers() const override { return barriers_; }

 private:
  void begin() {
    pool_ = {context_, api_.CreateCommandPool, api_.DestroyCommandPool,
             VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = context_->adapter().queue_family()},
             "creating a command pool"};
    const VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool_.get(),
        .commandBufferCount = 1};
    context_->check(api_.AllocateCommandBuffers(context_->device(), &allocation, &commands_),
                    "allocating a command buffer");
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    context_->check(api_.BeginCommandBuffer(commands_, &info), "recording commands");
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

  std::shared_ptr<Context> context_;
  const Api& api_;
  Submitter submitter_;
  std::optional<Encoder> encoder_;
  Owned<VkQueryPool> timestamps_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  uint32_t timestamps_written_ = 0;
  int64_t barriers_ = 0;
};

}  // namespace

std::unique_ptr<Recording> record_commands(VulkanDevice& device, std::span<const Command> commands,
                                           Timing timing) {
  return std::make_unique<VulkanRecording>(device, commands, timing);
}

}  // namespace pumice::device::vulkan
