// A kernel's buffers, images and shared memory in SPIR-V.
#pragma once

#include <map>

#include <utility>
#include "kir/kernel.h"
#include "kir/spirv_module.h"

namespace pumice::kir {

/// Declares memories as they are used, and makes pointers into them. A buffer is either binding `i`
/// of descriptor set 0, or the 64-bit address `i` in the push constants.
class SpirvMemory {
 public:
  SpirvMemory(SpirvModule& module, const Kernel& kernel, bool vulkan_model)
      : module_(module), kernel_(kernel), vulkan_model_(vulkan_model) {}

  /// A pointer to element `index + offset` of a memory seen as an array of `type`.
  Id pointer(int memory, const Type& type, Id index, int64_t offset);
  /// What a load or a store through that pointer must end with.
  Words access_operands(int memory, const Type& type, bool writes);
  /// An image, which is always a binding, and the type of the vectors that it gives or takes.
  Id image(int memory);
  Id texel_type(int memory);

 private:
  Id lane_type(int memory);
  Id binding(int memory, spv::StorageClass storage, Id type);
  Id block_type(const Type& element, bool is_read_only);
  Id shared_pointer(int memory, const Type& type, Id index);
  Id descriptor(int memory, const Type& type);
  Id address(int memory);
  Id addressed_pointer(int memory, const Type& type, Id index, int64_t offset);
  uint32_t argument_number(int memory) const;

  SpirvModule& module_;
  const Kernel& kernel_;
  bool vulkan_model_;
  Id push_constants_ = Id::none;
  std::map<std::pair<Id, bool>, Id> blocks_;
  std::map<std::pair<int, Id>, Id> variables_;
};

}  // namespace pumice::kir
