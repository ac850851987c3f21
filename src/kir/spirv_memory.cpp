#include "kir/spirv_memory.h"

#include <algorithm>
#include <utility>

#include "kir/spirv_types.h"

namespace pumice::kir {
namespace {

using spv::Decoration;
using spv::StorageClass;
using enum spv::Op;
using enum SpirvModule::Section;

spv::ImageFormat image_format(DType texel) {
  using enum spv::ImageFormat;
  switch (texel) {
    case DType::i8: return Rgba8i;
    case DType::i16: return Rgba16i;
    case DType::i32: return Rgba32i;
    case DType::u8: return Rgba8ui;
    case DType::u16: return Rgba16ui;
    case DType::u32: return Rgba32ui;
    case DType::f16: return Rgba16f;
    default: return Rgba32f;
  }
}

}  // namespace

uint32_t SpirvMemory::argument_number(int memory) const {
  const std::vector<int> arguments = kernel_.arguments();
  return std::ranges::find(arguments, memory) - arguments.begin();
}

Id SpirvMemory::block_type(const Type& element, bool is_read_only) {
  const Id element_type = spirv_type(module_, element);
  Id& block = blocks_[{element_type, is_read_only}];
  if (block != Id::none) return block;
  const Id array = module_.distinct_type(OpTypeRuntimeArray, {element_type});
  module_.decorate(array, Decoration::ArrayStride, {element.bytes()});
  block = module_.distinct_type(OpTypeStruct, {array});
  module_.decorate(block, Decoration::Block);
  module_.decorate_member(block, 0, Decoration::Offset, {0});
  if (is_read_only) module_.decorate_member(block, 0, Decoration::NonWritable);
  return block;
}

Id SpirvMemory::shared_pointer(int memory, const Type& type, Id index) {
  const Id word = spirv_type(module_, {DType::u32});
  Id& variable = variables_[{memory, Id::none}];
  if (variable == Id::none) {
    const Id length = spirv_word(module_, kernel_.memories[memory].bytes / 16);
    const Id array = module_.type(OpTypeArray, {spirv_type(module_, {DType::u32, 4}), length});
    variable =
        module_.value(globals, OpVariable, spirv_pointer(module_, StorageClass::Workgroup, array),
                      {StorageClass::Workgroup});
  }
  Words chain = {variable, index};
  if (type.columns == 1) {
    chain = {variable,
             module_.value(body, OpShiftRightLogical, word, {index, spirv_word(module_, 2)}),
             module_.value(body, OpBitwiseAnd, word, {index, spirv_word(module_, 3)})};
  }
  return module_.value(body, OpAccessChain,
                       spirv_pointer(module_, StorageClass::Workgroup, spirv_type(module_, type)),
                       chain);
}

/// One variable for each type that an argument is accessed as, all on its binding.
Id SpirvMemory::binding(int memory, StorageClass storage, Id type) {
  Id& variable = variables_[{memory, type}];
  if (variable != Id::none) return variable;
  variable = module_.value(globals, OpVariable, spirv_pointer(module_, storage, type), {storage});
  module_.decorate(variable, Decoration::DescriptorSet, {0});
  module_.decorate(variable, Decoration::Binding, {argument_number(memory)});
  const Memory& argument = kernel_.memories[memory];
  if (argument.is_image() && argument.kind == Memory::Kind::output)
    module_.decorate(variable, Decoration::NonReadable);
  return variable;
}

Id SpirvMemory::descriptor(int memory, const Type& type) {
  return binding(memory, StorageClass::StorageBuffer,
                 block_type(type, kernel_.memories[memory].kind == Memory::Kind::input));
}

/// The only integers that are declared signed, as Vulkan wants for an image of a signed format.
Id SpirvMemory::lane_type(int memory) {
  const DType dtype = widened(kernel_.memories[memory].texel);
  return is_signed(dtype) ? module_.type(OpTypeInt, {32, 1}) : spirv_type(module_, {dtype});
}

Id SpirvMemory::texel_type(int memory) {
  return module_.type(OpTypeVector, {lane_type(memory), 4});
}

Id SpirvMemory::image(int memory) {
  const Memory& argument = kernel_.memories[memory];
  const bool is_sampled = argument.kind == Memory::Kind::input;
  const spv::Dim dimensions =
      argument.storage == Storage::texture2d ? spv::Dim::Dim2D : spv::Dim::Dim3D;
  const Id type = module_.type(
      OpTypeImage,
      {lane_type(memory), dimensions, /*depth*/ 0, /*arrayed*/ 0, /*multisampled*/ 0,
       is_sampled ? 1 : 2, is_sampled ? spv::ImageFormat::Unknown : image_format(argument.texel)});
  return module_.value(body, OpLoad, type, {binding(memory, StorageClass::UniformConstant, type)});
}

Id SpirvMemory::address(int memory) {
  const Id u64 = spirv_type(module_, {DType::u64});
  if (push_constants_ == Id::none) {
    const size_t count = kernel_.arguments().size();
    const Id block = module_.distinct_type(OpTypeStruct, Words(count, u64));
    module_.decorate(block, Decoration::Block);
    for (uint32_t i = 0; i < count; ++i)
      module_.decorate_member(block, i, Decoration::Offset, {8 * i});
    push_constants_ = module_.value(globals, OpVariable,
                                    spirv_pointer(module_, StorageClass::PushConstant, block),
                                    {StorageClass::PushConstant});
  }
  const Id member =
      module_.value(body, OpAccessChain, spirv_pointer(module_, StorageClass::PushConstant, u64),
                    {push_constants_, spirv_word(module_, argument_number(memory))});
  return module_.value(body, OpLoad, u64, {member});
}

Id SpirvMemory::addressed_pointer(int memory, const Type& type, Id index, int64_t offset) {
  constexpr StorageClass storage = StorageClass::PhysicalStorageBuffer;
  const Id element = spirv_type(module_, type);
  const Id zero = spirv_word(module_, 0);
  const Id u64 = spirv_type(module_, {DType::u64});
  const auto constant = [&](int64_t value) {
    return spirv_constant(module_, Scalar::from_integer(value), DType::u64);
  };
  const Id stride = constant(type.bytes());
  Id wide = module_.value(body, OpSConvert, u64, {index});
  // A driver may work out an access chain's bytes in 32 bits.
  if (offset * type.bytes() > INT32_MAX)
    wide = module_.value(body, OpIAdd, u64, {wide, constant(std::exchange(offset, 0))});
  const Id distance = module_.value(body, OpIMul, u64, {wide, stride});
  const Id start = module_.value(body, OpIAdd, u64, {address(memory), distance});
  const bool is_input = kernel_.memories[memory].kind == Memory::Kind::input;
  const Id block = spirv_pointer(module_, storage, block_type(type, is_input));
  return module_.value(
      body, OpAccessChain, spirv_pointer(module_, storage, element),
      {module_.value(body, OpConvertUToPtr, block, {start}), zero, spirv_word(module_, offset)});
}

Id SpirvMemory::pointer(int memory, const Type& type, Id index, int64_t offset) {
  const Memory::Kind kind = kernel_.memories[memory].kind;
  if (kind != Memory::Kind::shared && kernel_.by_address)
    return addressed_pointer(memory, type, index, offset);
  const Id element = spirv_type(module_, type);
  const Id zero = spirv_word(module_, 0);
  if (offset != 0) {
    index = module_.value(body, OpIAdd, spirv_type(module_, {DType::u32}),
                          {index, spirv_word(module_, offset)});
  }
  if (kind == Memory::Kind::shared) return shared_pointer(memory, type, index);
  return module_.value(body, OpAccessChain,
                       spirv_pointer(module_, StorageClass::StorageBuffer, element),
                       {descriptor(memory, type), zero, index});
}

Words SpirvMemory::access_operands(int memory, const Type& type, bool writes) {
  using Access = spv::MemoryAccessMask;
  if (kernel_.memories[memory].kind != Memory::Kind::shared) {
    return kernel_.by_address ? Words{Access::Aligned, type.bytes()} : Words{};
  }
  if (!vulkan_model_) return {};
  return {Access::NonPrivatePointer |
              (writes ? Access::MakePointerAvailable : Access::MakePointerVisible),
          spirv_word(module_, spv::Scope::Workgroup)};
}

}  // namespace pumice::kir
