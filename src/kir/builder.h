// The kernel language, embedded in C++. A generator's own loops and conditions run while the kernel
// is written, and so unroll; `loop` and `when` write ones that run on the device.
//
// Indices are Syms, which the builder turns into int32 arithmetic only where they are used.
// Repeated operations, loads from inputs included, are written once.
#pragma once

#include <functional>
#include <vector>

#include "base/sym.h"
#include "kir/kernel.h"

namespace pumice::kir {

class Builder;

/// The result of an instruction.
class Value {
 public:
  Value() = default;

  Builder& builder() const { return *builder_; }
  int place() const { return place_; }
  const Instruction& instruction() const;
  Value operand(size_t i) const { return {builder_, instruction().operands.at(i)}; }
  Type type() const { return instruction().type; }
  DType dtype() const { return type().dtype; }
  bool is_constant() const { return instruction().op == Op::constant; }
  /// Of a constant.
  Scalar scalar() const { return Scalar::from_integer(instruction().immediate); }
  bool is_true() const { return is_constant() && scalar().integer() != 0; }
  bool is_false() const { return is_constant() && scalar().integer() == 0; }

  /// A constant of the same type.
  Value like(double number) const;
  Value cast(DType dtype) const;
  Value bitcast(Type type) const;
  /// A component of a vector, or of this lane's share of a matrix.
  Value operator[](int64_t component) const;

 private:
  friend class Builder;
  Value(Builder* builder, int place) : builder_(builder), place_(place) {}

  Builder* builder_ = nullptr;
  int place_ = -1;
};

using Values = std::vector<Value>;

/// For Builder::loop_carrying.
inline std::vector<Value*> pointers_to(Values& values) {
  std::vector<Value*> pointers;
  for (Value& value : values) pointers.push_back(&value);
  return pointers;
}

/// A register that can change, to carry a value around a loop or out of a branch.
class Variable {
 public:
  explicit Variable(Value initial);
  Value get() const;
  void set(Value value) const;

 private:
  Type type_;
  Value storage_;
};

/// What a kernel may use, beyond the least that every device has.
struct Dialect {
  bool fp16 = false;
  bool storage16 = false;
  bool storage8 = false;
  int64_t grid_width = 65535;
  bool int64 = false;          ///< Without it, the builder writes pairs of words instead.
  bool strict_floats = false;  ///< The built-in functions are known to pass NaN on.
};

struct Launch {
  int64_t groups;
  int64_t threads;
  /// Nonzero if the kernel uses lanes; `threads` is then a multiple of it.
  int64_t subgroup_size = 0;
};

class Builder {
 public:
  Builder(Launch launch, Dialect dialect);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() = default;

  Kernel finish();
  const Dialect& dialect() const { return dialect_; }

  const Sym& group() const { return group_; }
  const Sym& thread() const { return thread_; }
  int64_t threads() const { return thread_.range().hi + 1; }
  Sym subgroup() const { return thread_ / kernel_.subgroup_size; }
  Sym lane() const { return thread_ % kernel_.subgroup_size; }

  Value constant(Scalar value, DType dtype);
  Value number(double value, DType dtype);
  Value boolean(bool value) { return number(value ? 1 : 0, DType::boolean); }

  /// An index as an int32, and the reverse, for a value that is known to be below `extent`.
  Value value(const Sym& index);
  Sym index(Value value, const Sym& extent);
  /// An index as an int64. Unlike an address, which may wrap on its way, this is for a number that
  /// can leave 32 bits.
  Value wide_value(const Sym& a);
  /// Gives a variable its value.
  void define(const Sym& variable, Value value);
  Value nonnegative(const Sym& a);
  Value less(const Sym& a, const Sym& b) { return nonnegative(b - 1 - a); }

  void when(Value condition, const std::function<void()>& body);
  void loop(const Sym& count, const std::function<void(const Sym&)>& body);
  /// A loop whose body replaces values for the next round. `carried` says where they are kept.
  void loop_carrying(const Sym& count, const std::function<std::vector<Value*>()>& carried,
                     const std::function<void(const Sym&)>& body);
  /// Ends the threads for which `condition` is false. It must be the same for a whole workgroup.
  void exit_unless(Value condition);
  /// Waits for the workgroup, and makes its writes to shared memory visible.
  void barrier();

  int add_memory(Memory memory);
  const Memory& memory(int place) const { return kernel_.memories[place]; }

  /// Simplifies an instruction, and appends it unless its value is at hand.
  Value emit(Op op, Type type, const Values& operands, int64_t immediate = 0, int memory = -1);

 private:
  friend class Value;
  using Scope = FingerprintMap<int>;

  Value at(int place) { return {this, place}; }
  Value append(Instruction instruction);
  /// What is known under `key` in the open scopes, or else the result of `make`, remembered.
  Value remember(const Fingerprint& key, const std::function<Value()>& make);
  void nest(const std::function<void()>& body);
  Value builtin(Builtin which) {
    return emit(Op::builtin, {DType::i32}, {}, static_cast<int>(which));
  }
  Value atom_value(const Atom& atom);
  Value wide_atom_value(const Atom& atom);

  Kernel kernel_;
  Dialect dialect_;
  std::vector<Scope> scopes_ = {{}};
  /// Changes whenever shared memory may have, so that older loads from it are not reused.
  int64_t shared_epoch_ = 0;
  Sym group_;
  Sym thread_;
};

Value apply(ScalarOp op, const Values& operands);

inline Value operator+(Value a, Value b) { return apply(ScalarOp::add, {a, b}); }
inline Value operator-(Value a, Value b) { return apply(ScalarOp::sub, {a, b}); }
inline Value operator*(Value a, Value b) { return apply(ScalarOp::mul, {a, b}); }
inline Value operator/(Value a, Value b) { return apply(ScalarOp::div, {a, b}); }
inline Value operator%(Value a, Value b) { return apply(ScalarOp::rem, {a, b}); }
inline Value operator&(Value a, Value b) { return apply(ScalarOp::bit_and, {a, b}); }
inline Value operator|(Value a, Value b) { return apply(ScalarOp::bit_or, {a, b}); }
inline Value operator<<(Value a, Value b) { return apply(ScalarOp::shift_left, {a, b}); }
inline Value operator>>(Value a, Value b) { return apply(ScalarOp::shift_right, {a, b}); }
inline Value operator<(Value a, Value b) { return apply(ScalarOp::less, {a, b}); }
inline Value operator<=(Value a, Value b) { return apply(ScalarOp::less_equal, {a, b}); }
inline Value operator-(Value a) { return apply(ScalarOp::neg, {a}); }
inline Value operator!(Value a) { return apply(ScalarOp::bit_not, {a}); }
inline Value equal(Value a, Value b) { return apply(ScalarOp::equal, {a, b}); }
inline Value select(Value test, Value yes, Value no) {
  return apply(ScalarOp::select, {test, yes, no});
}

inline Value operator+(Value a, double b) { return a + a.like(b); }
inline Value operator-(Value a, double b) { return a - a.like(b); }
inline Value operator*(Value a, double b) { return a * a.like(b); }
inline Value operator&(Value a, double b) { return a & a.like(b); }
inline Value operator<<(Value a, double b) { return a << a.like(b); }
inline Value operator>>(Value a, double b) { return a >> a.like(b); }
inline Value operator<(Value a, double b) { return a < a.like(b); }
inline Value equal(Value a, double b) { return equal(a, a.like(b)); }

inline Value fma(Value a, Value b, Value c) {
  return a.builder().emit(Op::fma, a.type(), {a, b, c});
}
/// Only for a device with Features::integer_dot.
inline Value dot(Value a, Value b) { return a.builder().emit(Op::dot, {DType::i32}, {a, b}); }
/// For a step that cancels most of `c`, and would lose its point if it were regrouped.
inline Value ordered_fma(Value a, Value b, Value c) {
  return a.builder().emit(Op::fma, a.type(), {a, b, c}, 1);
}
inline Value shuffle_xor(Value a, int64_t lanes) {
  return a.builder().emit(Op::shuffle_xor, a.type(), {a}, lanes);
}
Value vector(const Values& components);
/// `part(0) + part(1) + ...`, of at least one part.
Value sum_of(int64_t count, const std::function<Value(int64_t)>& part);

/// A cooperative matrix from this lane's components, or from one value for all.
inline Value matrix(Type type, const Values& components) {
  return components[0].builder().emit(Op::construct, type, components);
}
/// `a * b + c`, by the whole subgroup.
inline Value mma(Value a, Value b, Value c) {
  return a.builder().emit(Op::matrix_mul_add, c.type(), {a, b, c});
}

}  // namespace pumice::kir
