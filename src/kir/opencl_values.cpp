#include "kir/opencl_values.h"

#include <array>
#include <bit>

#include "base/error.h"

namespace pumice::kir {
namespace {

/// With its sign.
std::string type_name(const Type& type) {
  invariant(!type.is_matrix(), "OpenCL has no cooperative matrices");
  if (type.dtype == DType::boolean) return "bool";
  static constexpr std::array floats = {"", "half", "float", "double"};
  static constexpr std::array integers = {"char", "short", "int", "long"};
  const auto width = static_cast<size_t>(std::countr_zero(size_of(type.dtype)));
  return message("{}{}{}", is_unsigned(type.dtype) ? "u" : "",
                 (is_float(type.dtype) ? floats : integers).at(width),
                 type.columns == 1 ? "" : to_text(type.columns));
}

std::string_view c_operator(ScalarOp op) {
  switch (op) {
    case ScalarOp::add: return "+";
    case ScalarOp::sub:
    case ScalarOp::neg: return "-";
    case ScalarOp::mul: return "*";
    case ScalarOp::div: return "/";
    case ScalarOp::rem: return "%";
    case ScalarOp::bit_and: return "&";
    case ScalarOp::bit_or: return "|";
    case ScalarOp::bit_xor: return "^";
    case ScalarOp::bit_not: return "~";
    case ScalarOp::shift_left: return "<<";
    case ScalarOp::shift_right: return ">>";
    case ScalarOp::equal: return "==";
    case ScalarOp::less: return "<";
    case ScalarOp::less_equal: return "<=";
    default: return "";
  }
}

std::string function_name(ScalarOp op, DType dtype) {
  switch (op) {
    case ScalarOp::min:
    case ScalarOp::max:
    case ScalarOp::abs: return message("{}{}", is_float(dtype) ? "f" : "", info(op).name);
    case ScalarOp::round: return "rint";
    case ScalarOp::is_nan: return "isnan";
    default: return std::string(info(op).name);
  }
}

std::string spelled(ScalarOp op, DType dtype, const std::vector<std::string>& operands) {
  const std::string_view symbol = c_operator(op);
  if (symbol.empty()) return message("{}({})", function_name(op, dtype), join(operands));
  if (operands.size() == 1) return message("{}{}", symbol, operands[0]);
  return message("{} {} {}", operands[0], symbol, operands[1]);
}

bool minds_sign(ScalarOp op) {
  using enum ScalarOp;
  return op == div || op == rem || op == min || op == max || op == abs || op == shift_right ||
         op == less || op == less_equal;
}

}  // namespace

std::string opencl_type(const Type& type) {
  return (is_signed(type.dtype) ? "u" : "") + type_name(type);
}

std::string opencl_signed(const Type& type, const std::string& name) {
  return is_signed(type.dtype) ? message("as_{}({})", type_name(type), name) : name;
}

std::string opencl_bitcast(const Type& type, const std::string& expression) {
  return message("as_{}({})", opencl_type(type), expression);
}

std::string opencl_constant(Scalar value, DType dtype) {
  const uint64_t bits = encode(value, dtype);
  if (dtype == DType::boolean) return bits != 0 ? "true" : "false";
  const std::string integer = message(size_of(dtype) == 8   ? "{}ul"
                                      : size_of(dtype) == 4 ? "{}u"
                                                            : "(ushort){}",
                                      bits);
  // Only bits are exact for every float, NaN included.
  return is_float(dtype) ? opencl_bitcast({dtype}, integer) : integer;
}

std::string opencl_apply(ScalarOp op, const Type& type, const std::vector<std::string>& operands) {
  if (op == ScalarOp::select) return message("{} ? {} : {}", operands[0], operands[1], operands[2]);
  if (op == ScalarOp::bit_not && type.dtype == DType::boolean) return "!" + operands[0];
  if (!is_signed(type.dtype) || !minds_sign(op)) return spelled(op, type.dtype, operands);
  std::vector<std::string> with_signs;
  for (const std::string& operand : operands) with_signs.push_back(opencl_signed(type, operand));
  const std::string result = spelled(op, type.dtype, with_signs);
  return info(op).yields_bool ? result : opencl_bitcast(type, result);
}

std::string opencl_cast(const Type& from, const Type& to, const std::string& operand) {
  if (!is_float(from.dtype) || is_float(to.dtype)) {
    return message("convert_{}({})", opencl_type(to), opencl_signed(from, operand));
  }
  // Unless it saturates, a compiler may assume that the number is in range, and drop later checks.
  return opencl_bitcast(to, message("convert_{}_sat({})", type_name(to), operand));
}

}  // namespace pumice::kir
