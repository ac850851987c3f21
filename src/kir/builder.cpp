#include "kir/builder.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "kir/int64.h"
#include "kir/simplify.h"

namespace pumice::kir {
namespace {

/// The type of a register that can hold `value`.
Type register_type(Value value) {
  return is_int64(value.dtype()) && !value.builder().dialect().int64 ? word_pair : value.type();
}

}  // namespace

const Instruction& Value::instruction() const { return builder_->kernel_.code[place_]; }

Value Value::like(double number) const { return builder_->number(number, dtype()); }

Value Value::cast(DType dtype) const { return builder_->emit(Op::cast, {dtype}, {*this}); }

Value Value::bitcast(Type type) const { return builder_->emit(Op::bitcast, type, {*this}); }

Value Value::operator[](int64_t component) const {
  if (type().columns == 1) return *this;
  return builder_->emit(Op::extract, {dtype()}, {*this}, component);
}

Variable::Variable(Value initial)
    : type_(initial.type()),
      storage_(initial.builder().emit(Op::variable, register_type(initial), {})) {
  set(initial);
}

Value Variable::get() const {
  return storage_.builder().emit(Op::read, storage_.type(), {storage_}).bitcast(type_);
}

void Variable::set(Value value) const {
  invariant(value.type() == type_, "a variable of {} is set to {}", type_.dtype, value.dtype());
  storage_.builder().emit(Op::write, {}, {storage_, value.bitcast(storage_.type())});
}

Value apply(ScalarOp op, const Values& operands) {
  const Type type = operands.back().type();
  const Type other = operands[op == ScalarOp::select ? 1 : 0].type();
  invariant(type == other && info(op).accepts(type.dtype), "{} of {} and {} in a kernel",
            info(op).name, other.dtype, type.dtype);
  return operands[0].builder().emit(Op::apply, info(op).yields_bool ? Type{DType::boolean} : type,
                                    operands, static_cast<int>(op));
}

Value vector(const Values& components) {
  if (components.size() == 1) return components[0];
  const Type type = {components[0].dtype(), static_cast<int>(components.size())};
  return components[0].builder().emit(Op::construct, type, components);
}

Value sum_of(int64_t count, const std::function<Value(int64_t)>& part) {
  Value sum = part(0);
  for (int64_t i = 1; i < count; ++i) sum = sum + part(i);
  return sum;
}

Builder::Builder(Launch launch, Dialect dialect) : dialect_(dialect) {
  kernel_.threads = launch.threads;
  kernel_.subgroup_size = launch.subgroup_size;
  kernel_.grid_y = ceil_div(launch.groups, dialect.grid_width);
  kernel_.grid_x = ceil_div(launch.groups, kernel_.grid_y);

  const auto named = [&](const char* name, Value value, int64_t extent) {
    Sym variable = Sym::index(name, extent);
    define(variable, value);
    return variable;
  };
  const Sym position =
      named("group_y", builtin(Builtin::group_y), kernel_.grid_y) * kernel_.grid_x +
      named("group_x", builtin(Builtin::group_x), kernel_.grid_x);
  exit_unless(less(position, launch.groups));
  group_ = named("group", value(position), launch.groups);
  // A driver may form its subgroups of any threads, so lanes decide the numbering.
  const int64_t lanes = launch.subgroup_size;
  thread_ = lanes == 0
                ? named("thread", builtin(Builtin::thread), launch.threads)
                : named("subgroup", builtin(Builtin::subgroup), launch.threads / lanes) * lanes +
                      named("lane", builtin(Builtin::lane), lanes);
}

Kernel Builder::finish() {
  kernel_.remove_dead_code();
  return std::move(kernel_);
}

Value Builder::append(Instruction instruction) {
  kernel_.code.push_back(std::move(instruction));
  return at(static_cast<int>(kernel_.code.size()) - 1);
}

Value Builder::remember(const Fingerprint& key, const std::function<Value()>& make) {
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.find(key); found != scope.end()) return at(found->second);
  }
  const Value made = make();
  scopes_.back().emplace(key, made.place());
  return made;
}

Value Builder::emit(Op op, Type type, const Values& operands, int64_t immediate, int memory) {
  Instruction instruction = {op, type, map_each(operands, [](Value v) { return v.place(); }),
                             immediate, memory};
  const bool is_shared = memory >= 0 && this->memory(memory).kind == Memory::Kind::shared;
  if (has_effect(op) && (is_shared || op >= Op::barrier)) ++shared_epoch_;
  if (has_effect(op) || op == Op::variable || op == Op::read) return append(std::move(instruction));

  const Fingerprint key = Fingerprint::of(op, type, instruction.operands, immediate, memory,
                                          is_shared ? shared_epoch_ : 0);
  return remember(key, [&] {
    auto simpler = simplify(instruction, operands);
    if (!simpler && !dialect_.int64) simpler = emulate_int64(instruction, operands);
    return simpler ? *simpler : append(std::move(instruction));
  });
}

Value Builder::constant(Scalar value, DType dtype) {
  return emit(Op::constant, {dtype}, {}, value.integer());
}

Value Builder::number(double value, DType dtype) {
  return constant(convert(Scalar::from_real(value), DType::f64, dtype), dtype);
}

void Builder::define(const Sym& variable, Value value) {
  if (!variable.is_constant()) scopes_.back()[variable.atom()->fingerprint] = value.place();
}

Sym Builder::index(Value value, const Sym& extent) {
  Sym variable = Sym::index(message("v{}", value.place()), extent);
  define(variable, value);
  return variable;
}

void Builder::nest(const std::function<void()>& body) {
  scopes_.emplace_back();
  body();
  scopes_.pop_back();
  emit(Op::end, {}, {});
}

void Builder::when(Value condition, const std::function<void()>& body) {
  if (condition.is_false()) return;
  if (condition.is_true()) return body();
  emit(Op::when, {}, {condition});
  nest(body);
}

void Builder::loop(const Sym& count, const std::function<void(const Sym&)>& body) {
  if (count.range().hi <= 0) return;
  if (count == 1) return body(0);
  const Value counter = emit(Op::loop, {DType::i32}, {value(count)});
  nest([&] { body(index(counter, count)); });
}

void Builder::loop_carrying(const Sym& count, const std::function<std::vector<Value*>()>& carried,
                            const std::function<void(const Sym&)>& body) {
  const auto variables = map_each(carried(), [](Value* value) { return Variable(*value); });
  const auto read_all = [&] {
    const std::vector<Value*> values = carried();
    for (size_t i = 0; i < values.size(); ++i) *values[i] = variables[i].get();
  };
  loop(count, [&](const Sym& round) {
    read_all();
    body(round);
    const std::vector<Value*> values = carried();
    for (size_t i = 0; i < values.size(); ++i) variables[i].set(*values[i]);
  });
  read_all();
}

void Builder::exit_unless(Value condition) {
  if (!condition.is_true()) emit(Op::exit_if, {}, {!condition});
}

void Builder::barrier() { emit(Op::barrier, {}, {}); }

int Builder::add_memory(Memory memory) {
  memory.bytes = round_up(memory.bytes, 16);
  kernel_.memories.push_back(std::move(memory));
  return static_cast<int>(kernel_.memories.size()) - 1;
}

}  // namespace pumice::kir
