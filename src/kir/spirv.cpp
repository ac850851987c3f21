#include "kir/spirv.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "kir/spirv_memory.h"
#include "kir/spirv_opcodes.h"
#include "kir/spirv_types.h"

namespace pumice::kir {
namespace {

using spv::Capability;
using enum spv::Op;
using enum SpirvModule::Section;

/// Cooperative matrices exist only there, and so does the scope that can stand in for Device.
bool needs_vulkan_model(const Kernel& kernel, const SpirvOptions& options) {
  return std::ranges::any_of(kernel.code, [&](const Instruction& x) {
    const bool is_atomic = x.op == Op::atomic_and || x.op == Op::atomic_or;
    return x.type.is_matrix() || (is_atomic && !options.has_device_scope);
  });
}

class SpirvPrinter {
 public:
  SpirvPrinter(const Kernel& kernel, const SpirvOptions& options)
      : kernel_(kernel),
        options_(options),
        vulkan_model_(needs_vulkan_model(kernel, options)),
        memory_(module_, kernel, vulkan_model_) {}

  std::vector<uint32_t> print() {
    module_.require(Capability::Shader);
    module_.add(imports, OpExtInstImport,
                concatenated({glsl_}, SpirvModule::encode_string("GLSL.std.450")));
    const Id nothing = module_.type(OpTypeVoid);
    const Id main =
        module_.value(prologue, OpFunction, nothing, {0, module_.type(OpTypeFunction, {nothing})});
    module_.add(prologue, OpLabel, {module_.fresh()});
    for (const Instruction& x : kernel_.code)
      ids_.push_back(has_effect(x.op) ? effect(x) : result(x));
    add(OpReturn, {});
    add(OpFunctionEnd, {});
    print_header(main);
    return module_.assemble();
  }

 private:
  /// An open `when` or `loop`.
  struct Block {
    Id merge;
    Id header = Id::none;  // the rest are of a loop
    Id next = Id::none;
    Id counter = Id::none;
  };

  void print_header(Id main) {
    if (kernel_.by_address) {
      module_.require(Capability::PhysicalStorageBufferAddresses,
                      "SPV_KHR_physical_storage_buffer");
    }
    if (vulkan_model_)
      module_.require(Capability::VulkanMemoryModel, "SPV_KHR_vulkan_memory_model");
    module_.add(header, OpMemoryModel,
                {kernel_.by_address ? spv::AddressingModel::PhysicalStorageBuffer64
                                    : spv::AddressingModel::Logical,
                 vulkan_model_ ? spv::MemoryModel::Vulkan : spv::MemoryModel::GLSL450});
    Words entry =
        concatenated({spv::ExecutionModel::GLCompute, main}, SpirvModule::encode_string("main"));
    for (const auto& [which, variable] : builtins_) entry.emplace_back(variable);
    module_.add(header, OpEntryPoint, entry);
    module_.add(header, OpExecutionMode,
                {main, spv::ExecutionMode::LocalSize, kernel_.threads, 1, 1});
    print_float_controls(main);
  }

  void print_float_controls(Id main) {
    const auto demand = [&](Capability capability, spv::ExecutionMode mode, DType dtype) {
      module_.require(capability, "SPV_KHR_float_controls");
      module_.add(header, OpExecutionMode, {main, mode, bits_of(dtype)});
    };
    // Only fp16 is ever truncated, but a device may want one rounding mode for all types.
    const bool rounds = !options_.trust_floats && kernel_.uses(DType::f16);
    for (const DType dtype : {DType::f16, DType::f32, DType::f64}) {
      if (dtype != DType::f32 && (options_.trust_floats || !kernel_.uses(dtype))) continue;
      if (options_.preserve_nan)
        demand(Capability::SignedZeroInfNanPreserve, spv::ExecutionMode::SignedZeroInfNanPreserve,
               dtype);
      if (rounds) demand(Capability::RoundingModeRTE, spv::ExecutionMode::RoundingModeRTE, dtype);
    }
  }

  void add(spv::Op op, const Words& operands) { module_.add(body, op, operands); }
  Id word(Word value) { return spirv_word(module_, value); }
  Id operand(const Instruction& x, size_t i) const { return ids_[x.operands[i]]; }
  Words operands(const Instruction& x) const {
    return map_each(x.operands, [&](int place) { return Word(ids_[place]); });
  }
  DType operand_dtype(const Instruction& x) const {
    return kernel_.code[x.operands.back()].type.dtype;
  }

  Id compute(Opcode opcode, const Type& type, const Words& operands) {
    invariant(opcode.core != OpNop, "an operation on {} has no SPIR-V opcode", type.dtype);
    if (opcode.core == OpCopyObject) return static_cast<Id>(operands[0].bits);
    const Words function = opcode.core == OpExtInst ? Words{glsl_, opcode.extended} : Words{};
    return module_.value(body, opcode.core, spirv_type(module_, type),
                         concatenated(function, operands));
  }

  Id variable(const Type& type) {
    constexpr auto storage = spv::StorageClass::Function;
    return module_.value(prologue, OpVariable,
                         spirv_pointer(module_, storage, spirv_type(module_, type)), {storage});
  }

  Id builtin(Builtin which) {
    const spv::BuiltIn name = spirv_builtin(which);
    const Type type = {DType::u32, name == spv::BuiltIn::WorkgroupId ? 3 : 1};
    Id& input = builtins_[name];
    if (input == Id::none) {
      constexpr auto storage = spv::StorageClass::Input;
      input = module_.value(globals, OpVariable,
                            spirv_pointer(module_, storage, spirv_type(module_, type)), {storage});
      module_.decorate(input, spv::Decoration::BuiltIn, {name});
    }
    if (which == Builtin::subgroup || which == Builtin::lane)
      module_.require(Capability::GroupNonUniform);
    const Id loaded = compute(OpLoad, type, {input});
    if (type.columns == 1) return loaded;
    return compute(OpCompositeExtract, {DType::u32}, {loaded, which == Builtin::group_y ? 1 : 0});
  }

  Id construct(const Instruction& x) {
    if (!x.type.is_matrix() || x.operands.size() == 1) {
      return compute(OpCompositeConstruct, x.type, operands(x));
    }
    Id filled = module_.constant(OpUndef, spirv_type(module_, x.type));
    for (size_t i = 0; i < x.operands.size(); ++i) {
      filled = compute(OpCompositeInsert, x.type, {operand(x, i), filled, i});
    }
    return filled;
  }

  Id multiply_add(const Instruction& x) {
    const Id sum = compute(GLSLstd450Fma, x.type, operands(x));
    if (x.immediate == 1 && !options_.trust_floats)
      module_.decorate(sum, spv::Decoration::NoContraction);
    return sum;
  }

  Id pointer(const Instruction& x) {
    return memory_.pointer(x.memory, x.type, operand(x, 0), x.immediate);
  }

  /// The operands of a matrix load or store, with `stored` after the pointer.
  Words matrix_access(const Instruction& x, const Words& stored) {
    using Order = spv::CooperativeMatrixLayout;
    constexpr Type unit = {DType::u32, 4};
    const Order order = x.type.use == MatrixUse::b ? Order::ColumnMajorKHR : Order::RowMajorKHR;
    Words words = concatenated({memory_.pointer(x.memory, unit, operand(x, 0), 0)}, stored);
    words = concatenated(words, {word(order), word(x.immediate)});
    return concatenated(words, memory_.access_operands(x.memory, unit, !stored.empty()));
  }

  Id fetch(const Instruction& x) {
    const Id texel = module_.value(
        body, OpImageFetch, memory_.texel_type(x.memory),
        {memory_.image(x.memory), operand(x, 0), spv::ImageOperandsMask::Lod, word(0)});
    return is_signed(x.type.dtype) ? compute(OpBitcast, x.type, {texel}) : texel;
  }

  void store_texel(const Instruction& x) {
    const Id texel =
        is_signed(x.type.dtype)
            ? module_.value(body, OpBitcast, memory_.texel_type(x.memory), {operand(x, 1)})
            : operand(x, 1);
    add(OpImageWrite, {memory_.image(x.memory), operand(x, 0), texel});
  }

  Id result(const Instruction& x) {
    switch (x.op) {
      case Op::constant:
        return spirv_constant(module_, Scalar::from_integer(x.immediate), x.type.dtype);
      case Op::builtin: return builtin(static_cast<Builtin>(x.immediate));
      case Op::apply:
        return compute(opcode_for(static_cast<ScalarOp>(x.immediate), operand_dtype(x)), x.type,
                       operands(x));
      case Op::fma: return multiply_add(x);
      case Op::dot:
        module_.require(Capability::DotProduct, "SPV_KHR_integer_dot_product");
        module_.require(Capability::DotProductInput4x8BitPacked);
        return compute(
            OpSDot, x.type,
            {operand(x, 0), operand(x, 1), spv::PackedVectorFormat::PackedVectorFormat4x8Bit});
      case Op::cast:
        return compute(cast_opcode(operand_dtype(x), x.type.dtype), x.type, operands(x));
      case Op::bitcast: {
        const bool is_same =
            spirv_type(module_, x.type) == spirv_type(module_, kernel_.code[x.operands[0]].type);
        return compute(is_same ? OpCopyObject : OpBitcast, x.type, operands(x));
      }
      case Op::construct: return construct(x);
      case Op::extract: return compute(OpCompositeExtract, x.type, {operand(x, 0), x.immediate});
      case Op::pack_halves: return compute(GLSLstd450PackHalf2x16, x.type, operands(x));
      case Op::unpack_halves: return compute(GLSLstd450UnpackHalf2x16, x.type, operands(x));
      case Op::matrix_mul_add: return compute(OpCooperativeMatrixMulAddKHR, x.type, operands(x));
      case Op::load:
        return compute(
            OpLoad, x.type,
            concatenated({pointer(x)}, memory_.access_operands(x.memory, x.type, false)));
      case Op::fetch: return fetch(x);
      case Op::matrix_load:
        return compute(OpCooperativeMatrixLoadKHR, x.type, matrix_access(x, {}));
      case Op::shuffle_xor:
        module_.require(Capability::GroupNonUniformShuffle);
        return compute(OpGroupNonUniformShuffleXor, x.type,
                       {word(spv::Scope::Subgroup), operand(x, 0), word(x.immediate)});
      case Op::variable: return variable(x.type);
      case Op::read: return compute(OpLoad, x.type, operands(x));
      default: fail<InternalError>("instruction {} has no SPIR-V form", static_cast<int>(x.op));
    }
  }

  Id effect(const Instruction& x) {
    using Semantics = spv::MemorySemanticsMask;
    switch (x.op) {
      case Op::write: add(OpStore, operands(x)); break;
      case Op::store:
        add(OpStore, concatenated({pointer(x), operand(x, 1)},
                                  memory_.access_operands(x.memory, x.type, true)));
        break;
      case Op::store_texel: store_texel(x); break;
      case Op::matrix_store:
        add(OpCooperativeMatrixStoreKHR, matrix_access(x, {operand(x, 1)}));
        break;
      case Op::atomic_and:
      case Op::atomic_or:
        compute(x.op == Op::atomic_and ? OpAtomicAnd : OpAtomicOr, x.type,
                {pointer(x), word(vulkan_model_ ? spv::Scope::QueueFamily : spv::Scope::Device),
                 word(Semantics::MaskNone), operand(x, 1)});
        break;
      case Op::barrier:
        add(OpControlBarrier, {word(spv::Scope::Workgroup), word(spv::Scope::Workgroup),
                               word(Semantics::AcquireRelease | Semantics::WorkgroupMemory)});
        break;
      case Op::when: open_branch(operand(x, 0)); break;
      case Op::loop: return open_loop(operand(x, 0));
      case Op::exit_if:
        open_branch(operand(x, 0));
        add(OpReturn, {});
        add(OpLabel, {open_.back().merge});
        open_.pop_back();
        break;
      case Op::end: close_block(); break;
      default: fail<InternalError>("effect {} has no SPIR-V form", static_cast<int>(x.op));
    }
    return Id::none;
  }

  void enter(Id label) {
    add(OpBranch, {label});
    add(OpLabel, {label});
  }

  void branch(Id condition, Id otherwise) {
    const Id taken = module_.fresh();
    add(OpBranchConditional, {condition, taken, otherwise});
    add(OpLabel, {taken});
  }

  void open_branch(Id condition) {
    open_.push_back({module_.fresh()});
    add(OpSelectionMerge, {open_.back().merge, spv::SelectionControlMask::MaskNone});
    branch(condition, open_.back().merge);
  }

  Id open_loop(Id count) {
    const Block loop = {module_.fresh(), module_.fresh(), module_.fresh(), variable({DType::i32})};
    open_.push_back(loop);
    add(OpStore, {loop.counter, word(0)});
    enter(loop.header);
    const Id counter = compute(OpLoad, {DType::i32}, {loop.counter});
    const Id continues = compute(OpSLessThan, {DType::boolean}, {counter, count});
    // Generators unroll what they want unrolled.
    add(OpLoopMerge, {loop.merge, loop.next, spv::LoopControlMask::DontUnroll});
    branch(continues, loop.merge);
    return counter;
  }

  void close_block() {
    const Block block = open_.back();
    open_.pop_back();
    if (block.header == Id::none) return enter(block.merge);
    enter(block.next);
    const Id counter = compute(OpLoad, {DType::i32}, {block.counter});
    add(OpStore, {block.counter, compute(OpIAdd, {DType::i32}, {counter, word(1)})});
    add(OpBranch, {block.header});
    add(OpLabel, {block.merge});
  }

  const Kernel& kernel_;
  SpirvOptions options_;
  bool vulkan_model_;
  SpirvModule module_;
  SpirvMemory memory_;
  Id glsl_ = module_.fresh();
  std::vector<Id> ids_;
  std::map<spv::BuiltIn, Id> builtins_;
  std::vector<Block> open_;
};

}  // namespace

std::vector<uint32_t> to_spirv(const Kernel& kernel, const SpirvOptions& options) {
  invariant(!kernel.by_address || !kernel.has_images(), "an image has no address");
  return SpirvPrinter(kernel, options).print();
}

}  // namespace pumice::kir
