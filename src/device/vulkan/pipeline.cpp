#include "device/vulkan/pipeline.h"

#include "base/lists.h"
#include "kir/spirv.h"

namespace pumice::device::vulkan {
namespace {

std::vector<VkDescriptorType> descriptors_of(const kir::Kernel& kernel) {
  return map_each(kernel.arguments(), [&](int place) {
    const kir::Memory& memory = kernel.memories[place];
    return descriptor_type(memory.is_image(), memory.kind == kir::Memory::Kind::output);
  });
}

Owned<VkDescriptorSetLayout> make_set_layout(const std::shared_ptr<Context>& context,
                                             const kir::Kernel& kernel) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  uint32_t count = 0;
  for (const VkDescriptorType type : descriptors_of(kernel))
    bindings.push_back({count++, type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  const VkDescriptorSetLayoutCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = count,
      .pBindings = bindings.data()};
  return {context, context->api().CreateDescriptorSetLayout,
          context->api().DestroyDescriptorSetLayout, info, "describing a kernel's arguments"};
}

Owned<VkPipelineLayout> make_layout(const std::shared_ptr<Context>& context,
                                    VkDescriptorSetLayout set, uint32_t address_bytes) {
  const VkPushConstantRange addresses = {VK_SHADER_STAGE_COMPUTE_BIT, 0, address_bytes};
  const bool has_set = set != VK_NULL_HANDLE;
  const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .setLayoutCount = has_set ? 1U : 0U,
                                           .pSetLayouts = &set,
                                           .pushConstantRangeCount = has_set ? 0U : 1U,
                                           .pPushConstantRanges = &addresses};
  return {context, context->api().CreatePipelineLayout, context->api().DestroyPipelineLayout, info,
          "describing a kernel's arguments"};
}

/// Each kernel has a VkPipelineCache and a file of its own, so that threads and processes never
/// have to merge theirs, and a Session reads only what it needs.
Owned<VkPipeline> compile_cached(const std::shared_ptr<Context>& context,
                                 const VkComputePipelineCreateInfo& info, const DiskCache& disk,
                                 const Fingerprint& key) {
  const Api& api = context->api();
  const std::optional<std::string> stored = disk.load(key);
  const Owned<VkPipelineCache> cache(
      context, api.CreatePipelineCache, api.DestroyPipelineCache,
      VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                .initialDataSize = stored ? stored->size() : 0,
                                .pInitialData = stored ? stored->data() : nullptr},
      "loading a compiled kernel");
  const auto create = [&](VkDevice device, const auto* description,
                          const VkAllocationCallbacks* callbacks, VkPipeline* made) {
    return api.CreateComputePipelines(device, cache.get(), 1, description, callbacks, made);
  };
  Owned<VkPipeline> pipeline(context, create, api.DestroyPipeline, info, "compiling a kernel");
  if (stored) return pipeline;

  size_t size = 0;
  api.GetPipelineCacheData(context->device(), cache.get(), &size, nullptr);
  std::string bytes(size, '\0');
  if (api.GetPipelineCacheData(context->device(), cache.get(), &size, bytes.data()) == VK_SUCCESS)
    disk.store(key, std::string_view(bytes).substr(0, size));
  return pipeline;
}

}  // namespace

VkDescriptorType descriptor_type(bool is_image, bool is_written) {
  if (!is_image) return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  return is_written ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
}

VulkanPipeline::VulkanPipeline(const std::shared_ptr<Context>& context, const kir::Kernel& kernel,
                               const Features& features, const DiskCache& cache)
    : Pipeline(kernel) {
  const Api& api = context->api();
  const uint32_t arguments = kernel.arguments().size();
  const uint32_t address_bytes = arguments * sizeof(VkDeviceAddress);
  if (!kernel.by_address) set_layout = make_set_layout(context, kernel);
  layout = make_layout(context, set_layout.get(), address_bytes);

  const std::vector<uint32_t> code = kir::to_spirv(
      kernel,
      {features.preserves_nan, features.has_strict_floats, context->adapter().has_device_scope()});
  const Owned<VkShaderModule> module(
      context, api.CreateShaderModule, api.DestroyShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = code.size() * sizeof(uint32_t),
                               .pCode = code.data()},
      "loading a kernel");
  // Before the driver's compiler sees code that is not valid.
  context->instance().check_messages();

  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = layout.get()};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo pinned = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(kernel.subgroup_size)};
  if (kernel.subgroup_size > 0) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (context->adapter().must_pin_subgroup_size()) link(info.stage, pinned);
  }
  pipeline =
      compile_cached(context, info, cache,
                     Fingerprint::of(context->adapter(), code, info.flags, kernel.subgroup_size));
  context->instance().check_messages();
}

}  // namespace pumice::device::vulkan
