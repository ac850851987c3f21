// An application's own device, memory and command buffers, under validation.
#include "pumice/vulkan.h"

#include <gtest/gtest.h>

#include <bit>
#include <numeric>

#include "api/devices.h"
#include "base/lists.h"
#include "device/vulkan/resources.h"
#include "pumice/pumice.h"
#include "support/errors.h"

namespace pumice::test {
namespace {

namespace backend = device::vulkan;

#define VK(name) \
  reinterpret_cast<PFN_vk##name>(gpu.get_instance_proc_addr(gpu.instance, "vk" #name))

/// Vulkan's memory model then forbids that scope, even to kernels that do not use the model.
void disable_device_scope(const VkPhysicalDeviceFeatures2& features) {
  for (auto* next = static_cast<VkBaseOutStructure*>(features.pNext); next != nullptr;
       next = next->pNext) {
    if (next->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES) continue;
    reinterpret_cast<VkPhysicalDeviceVulkanMemoryModelFeatures*>(next)
        ->vulkanMemoryModelDeviceScope = VK_FALSE;
  }
}

/// With nearly all that pumice wishes for, or with no feature at all.
class Adopted : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    gpu = {instance->api().GetInstanceProcAddr, instance->handle(),
           backend::find_adapters(*instance).at(0)->handle()};
    const vulkan::Wishes wishes(gpu);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueCount = 1,
                                            .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues};
    if (GetParam()) {
      disable_device_scope(wishes.features());
      info.pNext = &wishes.features();
      info.enabledExtensionCount = wishes.extensions().size();
      info.ppEnabledExtensionNames = wishes.extensions().data();
    }
    ASSERT_EQ(VK(CreateDevice)(gpu.handle, &info, nullptr, &handle), VK_SUCCESS);
    VK(GetDeviceQueue)(handle, 0, 0, &queue);
    device.emplace(gpu, handle, info, vulkan::Queue{0, queue});
  }

  /// Validation also reports whatever pumice has left on the device.
  void TearDown() override {
    device.reset();
    for (const auto& clean_up : clean_ups) clean_up();
    VK(DestroyDevice)(handle, nullptr);
    EXPECT_NO_THROW(instance->check_messages());
  }

  Session doubling() const {
    Graph g;
    g.output("y", g.input("x", {DType::f32, {1, 3, 2, "width"}}) * 2.0F);
    return Session(g, {.device = device->id()});
  }

  VkDeviceMemory allocate(const VkMemoryRequirements& needs, bool has_address = false) {
    const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info = {
        VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, has_address ? &flags : nullptr, needs.size,
        static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    EXPECT_EQ(VK(AllocateMemory)(handle, &info, nullptr, &memory), VK_SUCCESS);
    clean_ups.emplace_back([=, this] { VK(FreeMemory)(handle, memory, nullptr); });
    return memory;
  }

  VkBuffer create(const VkBufferCreateInfo& info) {
    VkBuffer buffer = VK_NULL_HANDLE;
    VK(CreateBuffer)(handle, &info, nullptr, &buffer);
    clean_ups.emplace_back([=, this] { VK(DestroyBuffer)(handle, buffer, nullptr); });
    VkMemoryRequirements needs;
    VK(GetBufferMemoryRequirements)(handle, buffer, &needs);
    VK(BindBufferMemory)(handle, buffer, allocate(needs), 0);
    return buffer;
  }

  /// In the layout GENERAL.
  VkImage create(const VkImageCreateInfo& info) {
    VkImage image = VK_NULL_HANDLE;
    VK(CreateImage)(handle, &info, nullptr, &image);
    clean_ups.emplace_back([=, this] { VK(DestroyImage)(handle, image, nullptr); });
    VkMemoryRequirements needs;
    VK(GetImageMemoryRequirements)(handle, image, &needs);
    VK(BindImageMemory)(handle, image, allocate(needs), 0);
    const VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .image = image,
                                          .subresourceRange = backend::whole_image};
    VkCommandBuffer commands = begin();
    VK(CmdPipelineBarrier)
    (commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr,
     0, nullptr, 1, &barrier);
    VK(EndCommandBuffer)(commands);
    submit(commands);
    return image;
  }

  VkCommandBuffer begin() {
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandBufferCount = 1};
    VK(CreateCommandPool)(handle, &pool, nullptr, &info.commandPool);
    clean_ups.emplace_back([=, this] {
      VK(DestroyCommandPool)(handle, info.commandPool, nullptr);
    });
    VkCommandBuffer commands = VK_NULL_HANDLE;
    VK(AllocateCommandBuffers)(handle, &info, &commands);
    const VkCommandBufferBeginInfo start = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK(BeginCommandBuffer)(commands, &start);
    return commands;
  }

  void submit(VkCommandBuffer commands) const {
    const VkSubmitInfo work = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    EXPECT_EQ(VK(QueueSubmit)(queue, 1, &work, VK_NULL_HANDLE), VK_SUCCESS);
    VK(QueueWaitIdle)(queue);
  }

  std::shared_ptr<backend::Instance> instance = backend::Instance::get(validation_is_forced());
  vulkan::PhysicalDevice gpu;
  VkDevice handle = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  std::optional<vulkan::Device> device;
  std::vector<std::function<void()>> clean_ups;
};

const Shape& picture() {
  static const Shape shape = {1, 3, 2, 2};
  return shape;
}

Array multiples_of(float factor) {
  std::vector<float> values(12);
  std::iota(values.begin(), values.end(), 1.0F);
  for (float& value : values) value *= factor;
  return {picture(), values};
}

VkImageCreateInfo image_info(VkFormat format) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .imageType = VK_IMAGE_TYPE_2D,
          .format = format,
          .extent = {4, 3, 1},
          .mipLevels = 1,
          .arrayLayers = 1,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT |
                   VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

constexpr VkBufferCreateInfo buffer_info = {
    .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
    .size = 256 + 48,
    .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT};

TEST_P(Adopted, UsesOnlyTheFeaturesThatAreEnabled) {
  const device::Description own = backend::find_adapters(*instance).at(0)->description();
  EXPECT_EQ(doubling().device().features.empty(), !GetParam() || feature_names(own.target).empty());
}

TEST_P(Adopted, ReportsABadIndexInAScopeThatItAllows) {
  Graph g;
  g.output("y", g.op("Gather",
                     {g.input("x", {DType::f32, {1, 3, 2, 2}}), g.input("at", {DType::i32, {1}})}));
  Session session(g, {.device = device->id()});
  const Inputs inputs = {{"x", multiples_of(1)}, {"at", Array({1}, std::vector{5})}};
  EXPECT_TRUE(fails_with<InputError>("out of range", [&] { session.run(inputs, {}); }));
}

TEST_P(Adopted, RecordsARunFromItsImageToItsBuffer) {
  const VkImageCreateInfo info = image_info(VK_FORMAT_R32G32B32A32_SFLOAT);
  Tensor x = device->wrap(create(info), info, VK_IMAGE_LAYOUT_GENERAL, picture());
  const Tensor y = device->wrap(create(buffer_info), buffer_info, 256, DType::f32, picture());
  VkCommandBuffer commands = begin();
  vulkan::Recorded recorded;
  {
    Session session = doubling();
    recorded = vulkan::record(session, commands, {{"x", x}}, {{"y", y}});
  }
  VK(EndCommandBuffer)(commands);
  for (const float factor : {1.0F, 3.0F, 5.0F}) {
    x.assign(multiples_of(factor));
    submit(commands);
    EXPECT_EQ(relative_error(y.to_array(), multiples_of(2 * factor)), 0);
  }
}

TEST_P(Adopted, BindsTensorsToOneAllocation) {
  Session session = doubling();
  Tensor x = device->unbound(DType::f32, picture());
  const Tensor y = device->unbound(DType::f32, picture(), {.storage = Storage::texture3d});
  const auto run = [&] { session.run({{"x", x}}, {.into = {{"y", y}}}); };
  EXPECT_TRUE(fails_with<InputError>("bind it first", run));

  const VkMemoryRequirements first = vulkan::memory_requirements(x);
  const VkMemoryRequirements second = vulkan::memory_requirements(y);
  const VkDeviceSize offset = (first.size / second.alignment + 1) * second.alignment;
  VkDeviceMemory memory =
      allocate({offset + second.size, 1, first.memoryTypeBits & second.memoryTypeBits},
               contains(session.device().features, "address"));
  EXPECT_TRUE(fails_with<InputError>("multiple of", [&] { vulkan::bind(x, memory, 1); }));
  vulkan::bind(x, memory, 0);
  vulkan::bind(y, memory, offset);
  EXPECT_TRUE(fails_with<InputError>("already", [&] { vulkan::bind(x, memory, 0); }));
  x.assign(multiples_of(1));
  run();
  EXPECT_EQ(relative_error(y.to_array(), multiples_of(2)), 0);
}

TEST_P(Adopted, RefusesWhatCannotHoldTheTensor) {
  VkBuffer buffer = create(buffer_info);
  const auto wrap_buffer = [&](VkDeviceSize offset, const Shape& shape) {
    return device->wrap(buffer, buffer_info, offset, DType::f32, shape);
  };
  EXPECT_TRUE(fails_with<InputError>("multiple of", [&] { wrap_buffer(4, {1}); }));
  EXPECT_TRUE(fails_with<InputError>("needs 52 bytes", [&] { wrap_buffer(256, {13}); }));
  EXPECT_TRUE(fails_with<InputError>("TRANSFER_DST",
                                     [&] { wrap_buffer(0, picture()).assign(multiples_of(1)); }));

  VkImage image = create(image_info(VK_FORMAT_R32G32B32A32_SFLOAT));
  const auto wrap_image = [&](VkFormat format, const Shape& shape) {
    return device->wrap(image, image_info(format), VK_IMAGE_LAYOUT_GENERAL, shape);
  };
  EXPECT_TRUE(fails_with<InputError>("texels", [&] {
    wrap_image(VK_FORMAT_R32G32B32A32_SFLOAT, {1, 5, 2, 2});
  }));
  EXPECT_TRUE(
      fails_with<InputError>("MUTABLE", [&] { wrap_image(VK_FORMAT_R8G8B8A8_UNORM, picture()); }));
  EXPECT_TRUE(
      fails_with<UnsupportedError>("RGBA", [&] { wrap_image(VK_FORMAT_R32_SFLOAT, picture()); }));
}

TEST_P(Adopted, RefusesToRecordWhatNeedsTheHost) {
  Graph g;
  g.output("y", g.op("Reshape",
                     {g.input("x", {DType::f32, {1, 3, 2, 2}}), g.input("to", {DType::i64, {2}})}));
  Session session(g, {.device = device->id()});
  const Tensor y(DType::f32, {3, 4}, {.device = device->id()});
  const Inputs inputs = {{"x", multiples_of(1)}, {"to", Array({2}, std::vector<int64_t>{3, 4})}};
  EXPECT_TRUE(fails_with<UnsupportedError>("depend on its data", [&] {
    return vulkan::record(session, begin(), inputs, {{"y", y}});
  }));
}

INSTANTIATE_TEST_SUITE_P(Features, Adopted, testing::Bool());

}  // namespace
}  // namespace pumice::test
