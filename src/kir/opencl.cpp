#include "kir/opencl.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "kir/listing.h"
#include "kir/opencl_values.h"

namespace pumice::kir {
namespace {

// These two need no cl_khr_fp16.
constexpr std::string_view pack_halves = R"(uint pack_halves(float2 pair) {
  ushort2 bits;
  vstore_half2_rte(pair, 0, (half*)&bits);
  return as_uint(bits);
}
)";

constexpr std::string_view unpack_halves = R"(float2 unpack_halves(uint word) {
  ushort2 bits = as_ushort2(word);
  return vload_half2(0, (half*)&bits);
}
)";

constexpr std::string_view intel_shuffle = R"(uint shuffle_xor(uint word, uint lanes) {
  return intel_sub_group_shuffle_xor(word, lanes);
}
)";

constexpr std::string_view nvidia_shuffle = R"(uint shuffle_xor(uint word, uint lanes) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lanes));
  return word;
}
)";

bool is_written_volume(const Memory& memory) {
  return memory.storage == Storage::texture3d && memory.kind == Memory::Kind::output;
}

/// What follows "read_image" and "write_image".
std::string_view texel_suffix(DType dtype) {
  return is_float(dtype) ? "f" : is_signed(dtype) ? "i" : "ui";
}

class OpenclPrinter {
 public:
  OpenclPrinter(const Kernel& kernel, OpenclSubgroups subgroups)
      : kernel_(kernel), subgroups_(subgroups) {
    invariant(kernel.subgroup_size == 0 || subgroups != OpenclSubgroups::none,
              "a kernel uses subgroups that the device lacks");
  }

  std::string print() const {
    std::string text = extensions() + functions() + attributes();
    text += message("kernel void {}({}) {{\n", opencl_entry_point, join(parameters()));
    for (int memory = 0; memory < std::ssize(kernel_.memories); ++memory) text += preamble(memory);
    text += list_statements(kernel_, 1, [&](int place) { return statement(place); });
    return text + "}\n";
  }

 private:
  std::string extensions() const {
    std::string text;
    const auto enable = [&](std::string_view name) {
      text += message("#pragma OPENCL EXTENSION {} : enable\n", name);
    };
    if (kernel_.uses(DType::f16)) enable("cl_khr_fp16");
    if (kernel_.uses(DType::f64)) enable("cl_khr_fp64");
    if (std::ranges::any_of(kernel_.memories, is_written_volume)) enable("cl_khr_3d_image_writes");
    return text;
  }

  std::string functions() const {
    std::string text;
    if (kernel_.uses(Op::pack_halves)) text += pack_halves;
    if (kernel_.uses(Op::unpack_halves)) text += unpack_halves;
    if (kernel_.uses(Op::shuffle_xor))
      text += subgroups_ == OpenclSubgroups::intel ? intel_shuffle : nvidia_shuffle;
    return text;
  }

  std::string attributes() const {
    std::string text =
        message("__attribute__((reqd_work_group_size({}, 1, 1)))\n", kernel_.threads);
    if (kernel_.subgroup_size > 0 && subgroups_ == OpenclSubgroups::intel)
      text += message("__attribute__((intel_reqd_sub_group_size({})))\n", kernel_.subgroup_size);
    return text;
  }

  std::vector<std::string> parameters() const {
    std::vector<std::string> arguments;
    std::vector<std::string> starts;
    for (const int place : kernel_.arguments()) {
      const Memory& memory = kernel_.memories[place];
      if (memory.is_image()) {
        arguments.push_back(message("{}_only image{}d_t m{}",
                                    memory.kind == Memory::Kind::input ? "read" : "write",
                                    memory.storage == Storage::texture2d ? 2 : 3, place));
      } else {
        arguments.push_back(message("{} uint4* restrict m{}", address_space(place), place));
        starts.push_back(message("uint start{}", place));
      }
    }
    return concatenated(std::move(arguments), starts);
  }

  std::string_view address_space(int memory) const {
    const Memory::Kind kind = kernel_.memories[memory].kind;
    if (kind == Memory::Kind::shared) return "local";
    return kind == Memory::Kind::input ? "global const" : "global";
  }

  /// Declares shared memory, or moves the pointer of a buffer to where its argument starts.
  std::string preamble(int place) const {
    const Memory& memory = kernel_.memories[place];
    if (memory.kind == Memory::Kind::shared)
      return message("  local uint4 m{}[{}];\n", place, std::max<int64_t>(memory.bytes / 16, 1));
    return memory.is_image() ? "" : message("  m{0} += start{0};\n", place);
  }

  std::string name(int place) const {
    const Instruction& x = kernel_.code[place];
    if (x.op != Op::constant) return message("v{}", place);
    return opencl_constant(Scalar::from_integer(x.immediate), x.type.dtype);
  }

  std::vector<std::string> operands(const Instruction& x) const {
    return map_each(x.operands, [&](int operand) { return name(operand); });
  }

  const Type& operand_type(const Instruction& x) const {
    return kernel_.code[x.operands.back()].type;
  }

  std::string element(const Instruction& x) const {
    return message("(({} {}*)m{})[(int){}{}]", address_space(x.memory), opencl_type(x.type),
                   x.memory, name(x.operands[0]),
                   x.immediate == 0 ? "" : message(" + {}", x.immediate));
  }

  /// The image, and the coordinates in it.
  std::string texel(const Instruction& x) const {
    const bool is_flat = kernel_.memories[x.memory].storage == Storage::texture2d;
    return message(is_flat ? "m{}, as_int2({})" : "m{}, (int4)(as_int3({}), 0)", x.memory,
                   name(x.operands[0]));
  }

  std::string builtin(Builtin which) const {
    const bool is_intel = subgroups_ == OpenclSubgroups::intel;
    switch (which) {
      case Builtin::thread: return "get_local_id(0)";
      // A dispatch of part of a grid has an offset, which get_group_id leaves out.
      case Builtin::group_x:
        return message("get_global_offset(0) / {} + get_group_id(0)", kernel_.threads);
      case Builtin::group_y: return "get_global_offset(1) + get_group_id(1)";
      case Builtin::subgroup:
        return is_intel ? "get_sub_group_id()"
                        : message("get_local_id(0) / {}", kernel_.subgroup_size);
      case Builtin::lane: break;
    }
    return is_intel ? "get_sub_group_local_id()"
                    : message("get_local_id(0) % {}", kernel_.subgroup_size);
  }

  /// Word by word.
  std::string shuffle(const Instruction& x) const {
    const auto of_word = [&](const std::string& word) {
      return message("shuffle_xor({}, {})", word, x.immediate);
    };
    if (x.type.dtype == DType::boolean) return of_word(name(x.operands[0]));
    const Type words = {DType::u32, bits_of(x.type.dtype) * x.type.columns / 32};
    const std::string bits = opencl_bitcast(words, name(x.operands[0]));
    const auto parts = map_each(sequence(0, words.columns), [&](int i) {
      return of_word(words.columns == 1 ? bits : message("{}.s{}", bits, i));
    });
    return opencl_bitcast(x.type, message("({})({})", opencl_type(words), join(parts)));
  }

  std::string expression(const Instruction& x) const {
    const std::vector<std::string> args = operands(x);
    switch (x.op) {
      case Op::builtin: return builtin(static_cast<Builtin>(x.immediate));
      case Op::apply:
        return opencl_apply(static_cast<ScalarOp>(x.immediate), operand_type(x), args);
      // Fused where the hardware can. A device that cannot would emulate fma(), slowly.
      case Op::fma: return message("{} * {} + {}", args[0], args[1], args[2]);
      case Op::cast: return opencl_cast(operand_type(x), x.type, args[0]);
      case Op::bitcast: return opencl_bitcast(x.type, args[0]);
      case Op::construct: return message("({})({})", opencl_type(x.type), join(args));
      case Op::extract: return message("{}.s{}", args[0], x.immediate);
      case Op::pack_halves: return message("pack_halves({})", args[0]);
      case Op::unpack_halves: return message("unpack_halves({})", args[0]);
      case Op::load: return element(x);
      case Op::fetch:
        return opencl_bitcast(x.type,
                              message("read_image{}({})", texel_suffix(x.type.dtype), texel(x)));
      case Op::shuffle_xor: return shuffle(x);
      case Op::read: return args[0];
      default: fail<InternalError>("instruction {} has no OpenCL form", static_cast<int>(x.op));
    }
  }

  std::string statement(int place) const {
    const Instruction& x = kernel_.code[place];
    const std::vector<std::string> args = operands(x);
    switch (x.op) {
      case Op::variable: return message("{} {};", opencl_type(x.type), name(place));
      case Op::write: return message("{} = {};", args[0], args[1]);
      case Op::store: return message("{} = {};", element(x), args[1]);
      case Op::store_texel:
        return message("write_image{}({}, {});", texel_suffix(x.type.dtype), texel(x),
                       opencl_signed(x.type, args[1]));
      case Op::atomic_and: return message("atomic_and(&{}, {});", element(x), args[1]);
      case Op::atomic_or: return message("atomic_or(&{}, {});", element(x), args[1]);
      case Op::barrier: return "barrier(CLK_LOCAL_MEM_FENCE);";
      case Op::when: return message("if ({}) {{", args[0]);
      case Op::loop:  // Generators unroll what they want unrolled.
        return message("_Pragma(\"unroll 1\") for (uint {0} = 0; (int){0} < (int){1}; ++{0}) {{",
                       name(place), args[0]);
      case Op::end: return "}";
      case Op::exit_if: return message("if ({}) return;", args[0]);
      default: return message("{} {} = {};", opencl_type(x.type), name(place), expression(x));
    }
  }

  const Kernel& kernel_;
  OpenclSubgroups subgroups_;
};

}  // namespace

std::string to_opencl(const Kernel& kernel, OpenclSubgroups subgroups) {
  return OpenclPrinter(kernel, subgroups).print();
}

}  // namespace pumice::kir
