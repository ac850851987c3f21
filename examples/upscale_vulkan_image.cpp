// An application with a Vulkan device of its own doubles the size of a VkImage of its own. Drawing
// the picture, upscaling it and reading it out are one command buffer.
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <pumice/pumice.h>
#include <pumice/vulkan.h>

#include <cmath>
#include <iostream>
#include <vector>

namespace {

constexpr uint32_t width = 24;
constexpr uint32_t height = 8;

// The application's side. An engine has all this already.

PFN_vkGetInstanceProcAddr find_function = nullptr;
VkInstance instance = VK_NULL_HANDLE;
#define VK(name) reinterpret_cast<PFN_vk##name>(find_function(instance, "vk" #name))

void check(VkResult result) {
  if (result < VK_SUCCESS) throw std::runtime_error("Vulkan error " + std::to_string(result));
}

pumice::vulkan::PhysicalDevice first_gpu() {
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (loader == nullptr) throw std::runtime_error("there is no Vulkan loader");
  find_function =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  check(VK(CreateInstance)(&info, nullptr, &instance));
  uint32_t count = 1;
  VkPhysicalDevice gpu = VK_NULL_HANDLE;
  check(VK(EnumeratePhysicalDevices)(instance, &count, &gpu));
  return {find_function, instance, gpu};
}

class Application {
 public:
  explicit Application(const pumice::vulkan::PhysicalDevice& physical)
      : gpu(physical), wishes(physical) {
    info.pNext = &wishes.features();
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue_info_;
    info.enabledExtensionCount = wishes.extensions().size();
    info.ppEnabledExtensionNames = wishes.extensions().data();
    check(VK(CreateDevice)(gpu.handle, &info, nullptr, &device));
    VK(GetDeviceQueue)(device, 0, 0, &queue);
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandBufferAllocateInfo buffers = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandBufferCount = 1};
    check(VK(CreateCommandPool)(device, &pool, nullptr, &buffers.commandPool));
    check(VK(AllocateCommandBuffers)(device, &buffers, &commands));
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(VK(BeginCommandBuffer)(commands, &begin));
  }

  /// It is in the layout GENERAL for the commands that follow.
  VkImage create_image(const VkImageCreateInfo& description) const {
    VkImage image = VK_NULL_HANDLE;
    check(VK(CreateImage)(device, &description, nullptr, &image));
    VkMemoryRequirements needs;
    VK(GetImageMemoryRequirements)(device, image, &needs);
    check(VK(BindImageMemory)(device, image, allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT),
                              0));
    const VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .image = image,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VK(CmdPipelineBarrier)
    (commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0,
     nullptr, 1, &barrier);
    return image;
  }

  /// Records a copy to or from an image, and gives the host's side of it. This stands in for
  /// rendering and for presenting.
  uint8_t* copy(VkImage image, VkExtent3D extent, bool to_image) const {
    const VkBufferCreateInfo description = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = VkDeviceSize{4} * extent.width * extent.height,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    check(VK(CreateBuffer)(device, &description, nullptr, &buffer));
    VkMemoryRequirements needs;
    VK(GetBufferMemoryRequirements)(device, buffer, &needs);
    VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    check(VK(BindBufferMemory)(device, buffer, memory, 0));
    const VkBufferImageCopy all = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = extent};
    if (to_image) {
      VK(CmdCopyBufferToImage)(commands, buffer, image, VK_IMAGE_LAYOUT_GENERAL, 1, &all);
    } else {
      VK(CmdCopyImageToBuffer)(commands, image, VK_IMAGE_LAYOUT_GENERAL, buffer, 1, &all);
    }
    void* texels = nullptr;
    check(VK(MapMemory)(device, memory, 0, VK_WHOLE_SIZE, 0, &texels));
    return static_cast<uint8_t*>(texels);
  }

  void submit_and_wait() const {
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    VK(CmdPipelineBarrier)
    (commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
     nullptr, 0, nullptr);
    check(VK(EndCommandBuffer)(commands));
    const VkSubmitInfo work = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    check(VK(QueueSubmit)(queue, 1, &work, VK_NULL_HANDLE));
    check(VK(QueueWaitIdle)(queue));
  }

  pumice::vulkan::PhysicalDevice gpu;
  pumice::vulkan::Wishes wishes;
  VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  VkCommandBuffer commands = VK_NULL_HANDLE;

 private:
  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags wanted) const {
    VkPhysicalDeviceMemoryProperties offered;
    VK(GetPhysicalDeviceMemoryProperties)(gpu.handle, &offered);
    VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, 0};
    for (uint32_t type = offered.memoryTypeCount; type-- > 0;) {
      if ((needs.memoryTypeBits >> type & 1U) != 0 &&
          (offered.memoryTypes[type].propertyFlags & wanted) != 0)
        request.memoryTypeIndex = type;
    }
    VkDeviceMemory memory = VK_NULL_HANDLE;
    check(VK(AllocateMemory)(device, &request, nullptr, &memory));
    return memory;
  }

  float priority_ = 1;
  VkDeviceQueueCreateInfo queue_info_ = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority_};
};

VkImageCreateInfo rgba_image(uint32_t scale) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
          .imageType = VK_IMAGE_TYPE_2D,
          .format = VK_FORMAT_R8G8B8A8_UNORM,
          .extent = {scale * width, scale * height, 1},
          .mipLevels = 1,
          .arrayLayers = 1,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT |
                   VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

void draw_ring(uint8_t* texels) {
  for (uint32_t i = 0; i < 4 * width * height; ++i) {
    const uint32_t column = i / 4 % width;
    const uint32_t row = i / 4 / width;
    const double radius = std::hypot((column - 11.5) / 3, row - 3.5);
    texels[i] = std::abs(radius - 2.8) < 0.7 ? 255 : 0;
  }
}

void show(const uint8_t* texels, VkExtent3D extent) {
  for (size_t i = 0; i < size_t{extent.width} * extent.height; ++i)
    std::cout << " .:+*#"[texels[4 * i] * 6 / 256] << ((i + 1) % extent.width == 0 ? "\n" : "");
}

// pumice's side.

/// Any model from floats [1, C, H, W] to [1, C, 2H, 2W] would do, such as one from load_onnx.
pumice::Graph bilinear() {
  pumice::Graph g;
  const auto x = g.input("x", {pumice::DType::f32, {1, 4, height, width}});
  const auto scales = g.constant(pumice::Array({4}, std::vector<float>{1, 1, 2, 2}));
  g.output("y", g.op("Resize", {x, {}, scales}, {{"mode", "linear"}}));
  return g;
}

void upscale() {
  const Application app(first_gpu());
  const VkImageCreateInfo small = rgba_image(1);
  const VkImageCreateInfo large = rgba_image(2);
  VkImage source = app.create_image(small);
  VkImage target = app.create_image(large);

  const pumice::vulkan::Device device(app.gpu, app.device, app.info, {0, app.queue});
  pumice::Session session(bilinear(), {.device = device.id()});
  // The four channels share a texel, so these are ordinary pictures.
  const pumice::Tensor x = device.wrap(source, small, VK_IMAGE_LAYOUT_GENERAL,
                                       {1, 4, height, width}, {.layout = "NC[p=4]HW"});
  const pumice::Tensor y =
      device.wrap(target, large, VK_IMAGE_LAYOUT_GENERAL,
                  {1, 4, large.extent.height, large.extent.width}, {.layout = "NC[p=4]HW"});

  uint8_t* drawn = app.copy(source, small.extent, true);
  const auto recorded = pumice::vulkan::record(session, app.commands, {{"x", x}}, {{"y", y}});
  const uint8_t* presented = app.copy(target, large.extent, false);
  draw_ring(drawn);
  app.submit_and_wait();

  show(drawn, small.extent);
  show(presented, large.extent);
  std::cout << session.explain().dispatches << " dispatch(es) on " << session.device().name << '\n';
}

}  // namespace

int main() {
  try {
    upscale();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
