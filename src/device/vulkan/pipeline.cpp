#include "device/vulkan/pipeline.h"

#include "base/error.h"
#include "kir/spirv.h"

namespace pumice::device::vulkan {
namespace {

constexpr int64_t min_grid_height = 65535;

void require_within_limits(const kir::Kernel& kernel, const Target& target, bool by_address) {
  const auto require_at_most = [&](int64_t needed, int64_t limit, std::string_view what) {
    require<UnsupportedError>(needed <= limit, "a kernel needs {} {}, but the limit of {} is {}",
                              needed, what, target.name, limit);
  };
  require_at_most(kernel.threads, target.limits.threads, "threads in a workgroup");
  require_at_most(kernel.shared_bytes(), target.limits.shared_bytes, "bytes of shared memory");
  require_at_most(kernel.grid_y, min_grid_height, "rows of workgroups");
  if (!by_address)
    require_at_most(std::ssize(kernel.arguments()), target.limits.buffers, "buffers");
}

Owned<VkDescriptorSetLayout> make_set_layout(const std::shared_ptr<Context>& context,
                                             uint32_t count) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (uint32_t i = 0; i < count; ++i)
    bindings.push_back({i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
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

}  // namespace

VulkanPipeline::VulkanPipeline(const std::shared_ptr<Context>& context, const kir::Kernel& kernel,
                               const Features& features)
    : grid_x(kernel.grid_x), grid_y(kernel.grid_y) {
  const Api& api = context->api();
  const uint32_t arguments = kernel.arguments().size();
  const uint32_t address_bytes = arguments * sizeof(VkDeviceAddress);
  const bool by_address = features.address && features.int64 &&
                          address_bytes <= context->target().limits.push_constant_bytes;
  require_within_limits(kernel, context->target(), by_address);
  if (!by_address) set_layout = make_set_layout(context, arguments);
  layout = make_layout(context, set_layout.get(), address_bytes);

  const std::vector<uint32_t> code = kir::to_spirv(kernel, {by_address, features.preserves_nan});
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
  const auto create = [&](VkDevice device, const auto* description,
                          const VkAllocationCallbacks* callbacks, VkPipeline* made) {
    return api.CreateComputePipelines(device, VK_NULL_HANDLE, 1, description, callbacks, made);
  };
  pipeline = {context, create, api.DestroyPipeline, info, "compiling a kernel"};
  context->instance().check_messages();
}

}  // namespace pumice::device::vulkan
