// Prints a kernel for people.

#include "base/text.h"
#include "base/lists.h"
#include "kir/kernel.h"
#include "kir/listing.h"

namespace pumice::kir {
namespace {

std::string type_text(const Type& type) {
  if (type.is_matrix()) return message("matrix<{}, {}, {}>", type.dtype, type.rows, type.columns);
  return type.columns == 1 ? to_string(type.dtype) : message("{}x{}", type.dtype, type.columns);
}

std::string builtin_name(Builtin which) {
  switch (which) {
    case Builtin::thread: return "thread";
    case Builtin::group_x: return "group_x";
    case Builtin::group_y: return "group_y";
    case Builtin::subgroup: return "subgroup";
    case Builtin::lane: break;
  }
  return "lane";
}

std::string declaration(const Memory& memory) {
  if (memory.kind == Memory::Kind::shared)
    return message("shared {}[{} bytes]", memory.name, memory.bytes);
  const std::string image =
      memory.is_image() ? message("{}<{}> ", memory.storage, memory.texel) : "";
  return message("{} {}{}", memory.kind == Memory::Kind::input ? "input" : "output", image,
                 memory.name);
}

class TextPrinter {
 public:
  explicit TextPrinter(const Kernel& kernel) : kernel_(kernel) {}

  std::string print() {
    std::string text = message("// {} x {} workgroups of {} threads\n", kernel_.grid_x,
                               kernel_.grid_y, kernel_.threads);
    for (const Memory& memory : kernel_.memories) text += declaration(memory) + ";\n";
    return text + list_statements(kernel_, 0, [&](int place) { return statement(place); });
  }

 private:
  std::string name(int place) const {
    const Instruction& x = kernel_.code[place];
    if (x.op == Op::constant) return to_string(Scalar::from_integer(x.immediate), x.type.dtype);
    return message("v{}", place);
  }

  std::vector<std::string> operands(const Instruction& x) const {
    return map_each(x.operands, [&](int operand) { return name(operand); });
  }

  std::string element(const Instruction& x) const {
    const std::string offset = x.immediate == 0 ? "" : message(" + {}", x.immediate);
    return message("{}[{}{}]", kernel_.memories[x.memory].name, name(x.operands[0]), offset);
  }

  std::string matrix_place(const Instruction& x) const {
    return message("{}, {}, pitch {}", kernel_.memories[x.memory].name, join(operands(x)),
                   x.immediate);
  }

  std::string statement(int place) const {
    const Instruction& x = kernel_.code[place];
    const std::vector<std::string> args = operands(x);
    switch (x.op) {
      case Op::variable: return message("{} {};", type_text(x.type), name(place));
      case Op::write: return message("{} = {};", args[0], args[1]);
      case Op::store_texel:
      case Op::store: return message("{} = {};", element(x), args[1]);
      case Op::matrix_store: return message("matrix_store({});", matrix_place(x));
      case Op::atomic_and: return message("atomic {} &= {};", element(x), args[1]);
      case Op::atomic_or: return message("atomic {} |= {};", element(x), args[1]);
      case Op::barrier: return "barrier();";
      case Op::when: return message("if ({}) {{", args[0]);
      case Op::loop:
        return message("for (int32 {0} = 0; {0} < {1}; ++{0}) {{", name(place), args[0]);
      case Op::end: return "}";
      case Op::exit_if: return message("if ({}) return;", args[0]);
      default: return message("{} {} = {};", type_text(x.type), name(place), expression(x));
    }
  }

  std::string expression(const Instruction& x) const {
    const std::vector<std::string> args = operands(x);
    const auto call = [&](std::string_view function) {
      return message("{}({})", function, join(args));
    };
    switch (x.op) {
      case Op::builtin: return builtin_name(static_cast<Builtin>(x.immediate));
      case Op::apply: {
        const ScalarOpInfo& op = info(static_cast<ScalarOp>(x.immediate));
        return op.infix.empty() ? call(op.name) : message("{} {} {}", args[0], op.infix, args[1]);
      }
      case Op::fma: return call("fma");
      case Op::dot: return call("dot");
      case Op::cast: return call("cast");
      case Op::bitcast: return call("bitcast");
      case Op::construct: return "{" + join(args) + "}";
      case Op::extract: return message("{}[{}]", args[0], x.immediate);
      case Op::pack_halves: return call("pack_halves");
      case Op::unpack_halves: return call("unpack_halves");
      case Op::matrix_mul_add: return call("mma");
      case Op::fetch:
      case Op::load: return element(x);
      case Op::matrix_load: return message("matrix_load({})", matrix_place(x));
      case Op::shuffle_xor: return message("shuffle_xor({}, {})", args[0], x.immediate);
      default: return args[0];
    }
  }

  const Kernel& kernel_;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return TextPrinter(kernel).print(); }

}  // namespace pumice::kir
