#include "support/runnable.h"

#include <spirv-tools/libspirv.h>

#include "base/error.h"
#include "kir/spirv.h"

namespace pumice::test {
namespace {

using Words = std::vector<uint32_t>;

/// A module's OpCapability instructions come first, after a header of five words.
Words capabilities_of(const Words& code) {
  constexpr uint32_t op_capability = 0x00020011;
  Words found;
  for (size_t i = 5; code[i] == op_capability; i += 2) found.push_back(code[i + 1]);
  return found;
}

void verify_limits(const kir::Kernel& kernel, const Limits& limits) {
  const auto at_most = [](int64_t used, int64_t most, std::string_view what) {
    invariant(used <= most, "{} {} exceed the limit of {}", used, what, most);
  };
  at_most(kernel.threads, limits.threads, "threads");
  at_most(kernel.shared_bytes(), limits.shared_bytes, "shared bytes");
  at_most(kernel.grid_x, limits.grid_width, "columns of workgroups");
  at_most(kernel.grid_y, 65535, "rows of workgroups");
  int64_t buffers = 0;
  for (const int place : kernel.arguments()) {
    if (kernel.memories[place].is_image()) continue;
    ++buffers;
    at_most(kernel.memories[place].most_bytes,
            kernel.by_address ? limits.allocation_bytes : limits.buffer_bytes, "bytes");
  }
  at_most(buffers, kernel.by_address ? limits.push_constant_bytes / 8 : limits.buffers, "buffers");
}

}  // namespace

std::string spirv_val(const Words& code) {
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_diagnostic diagnostic = nullptr;
  const spv_result_t result = spvValidateBinary(context, code.data(), code.size(), &diagnostic);
  std::string complaint = result == SPV_SUCCESS ? "" : diagnostic->error;
  spvDiagnosticDestroy(diagnostic);
  spvContextDestroy(context);
  return complaint;
}

void verify_runnable(const kir::Kernel& kernel, const Target& target) {
  verify_limits(kernel, target.limits);
  invariant(kernel.subgroup_size == 0 || kernel.subgroup_size == target.subgroup_size,
            "subgroups of {} are not the target's", kernel.subgroup_size);
  const Words code =
      kir::to_spirv(kernel, {target.features.preserves_nan, target.features.has_strict_floats});
  const std::string complaint = spirv_val(code);
  invariant(complaint.empty(), "invalid SPIR-V: {}", complaint);
  constexpr uint32_t shader = 1;
  invariant(!feature_names(target).empty() || capabilities_of(code) == Words{shader},
            "a target without features lacks the capabilities {}", capabilities_of(code));
}

}  // namespace pumice::test
