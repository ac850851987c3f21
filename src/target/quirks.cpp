// Where a row names ggml or ncnn, the evidence is that project's own workaround, and the fault has
// not been seen with our kernels. The functions are those of ggml-vulkan.cpp at d99724f2, and of
// ncnn's gpu.cpp at a4d2ea1d4.
#include "target/quirks.h"

namespace pumice {
namespace {

struct Quirk {
  bool (*affects)(const Identity&, const Target&);
  void (*work_around)(Target&);
};

void hide_matrices(Target& target) { target = without_features(target, "coopmat"); }
void hide_subgroups(Target& target) { target = without_features(target, "subgroups"); }

constexpr uint32_t adreno_640 = 0x6040001;
constexpr uint32_t adreno_650 = 0x6050002;

constexpr auto quirks = std::to_array<Quirk>({
    // Adreno reads buffers past its first cache, the 640 and 650 excepted. But drivers before
    // Vulkan 1.1.87 may read an image before a copy has filled it. (ncnn: bug_storage_buffer_no_l1,
    // bug_buffer_image_load_zero)
    {[](const Identity& id, const Target&) {
       return id.vendor == Vendor::qualcomm && id.device != adreno_640 && id.device != adreno_650 &&
              (id.driver == Driver::opencl || id.vulkan >= std::array{1U, 1U, 87U});
     },
     [](Target& target) { target.prefers_textures = true; }},

    // Adreno's compiler fails on unrolled tiles of matrices. (ncnn)
    {[](const Identity& id, const Target&) { return id.vendor == Vendor::qualcomm; },
     hide_matrices},

    // The Adreno drivers that have no 16-bit storage compute wrongly in fp16. (ncnn)
    {[](const Identity& id, const Target& target) {
       return id.vendor == Vendor::qualcomm && !target.features.storage16;
     },
     [](Target& target) { target = without_features(target, "fp16"); }},

    // Turnip crashes on a large kernel that asks for full subgroups, as all that use lanes do.
    // (ncnn)
    {[](const Identity& id, const Target&) { return id.driver == Driver::turnip; }, hide_subgroups},

    // Shuffles fail on AMD's GPUs under MoltenVK. (ggml: ggml_vk_get_device)
    {[](const Identity& id, const Target&) {
       return id.driver == Driver::moltenvk && id.vendor == Vendor::amd;
     },
     hide_subgroups},

    // AMD's drivers offer matrices where they only emulate them, slowly. The hardware came with
    // RDNA3, and so did the mixed dot product. (ggml: ggml_vk_khr_cooperative_matrix_support; ncnn)
    {[](const Identity& id, const Target&) {
       return id.vendor == Vendor::amd && !id.has_mixed_dot;
     },
     hide_matrices},

    // Intel's GPUs are slower with matrices before Xe2, the first with no subgroups of 8. (ggml:
    // ggml_vk_khr_cooperative_matrix_support)
    {[](const Identity& id, const Target&) {
       return id.vendor == Vendor::intel && id.least_subgroup_size < 16;
     },
     hide_matrices},

    // NVIDIA's compiler has a fault with attention on matrices for Turing, which alone has 32 warps
    // in a unit. (ggml: get_fa_tuning_params)
    {[](const Identity& id, const Target&) {
       return id.vendor == Vendor::nvidia && id.warps_per_unit == 32;
     },
     [](Target& target) { target.avoids_matrix_attention = true; }},

    // NVIDIA's own driver need not be told how to treat floats. (The cases of test_float_rules.py,
    // on an H100)
    {[](const Identity& id, const Target&) { return id.driver == Driver::nvidia; },
     [](Target& target) { target.features.has_strict_floats = true; }},

    // OpenCL does not promise its largest workgroup for every kernel: a driver may refuse it for
    // one that needs many registers. NVIDIA's spills them instead. (CL_KERNEL_WORK_GROUP_SIZE)
    {[](const Identity& id, const Target&) {
       return id.driver == Driver::opencl && id.vendor != Vendor::nvidia;
     },
     [](Target& target) { target = without_features(target, "threads=256"); }},
});

}  // namespace

Target with_quirks(Target target, const Identity& identity) {
  for (const Quirk& quirk : quirks) {
    if (quirk.affects(identity, target)) quirk.work_around(target);
  }
  return target;
}

}  // namespace pumice
