#include "runtime/loops.h"

#include <algorithm>

#include "base/lists.h"
#include "ops/script.h"
#include "ops/symbolic.h"

namespace pumice::runtime {
namespace {

using ops::Carried;

/// Of all the loops of a run together, so that one that never ends is an error within seconds.
constexpr int64_t max_trips = 100'000;

/// The loop at whose head `point` is, or null.
const ops::Loop* loop_at(const ops::Script& script, const ops::Point& point) {
  if (point.position == 0) return nullptr;
  const ops::Instruction& head = script.instructions[point.position - 1];
  return head.kind == ops::Instruction::Kind::loop_head ? &script.loops[head.target] : nullptr;
}

std::vector<Carried>& tensors_of(ops::Point& point, const std::string& name) {
  return std::ranges::find(point.values, name, &ops::Point::Value::name)->tensors;
}

void set_data(Carried& tensor, const Array& array, std::vector<Operand>& data) {
  tensor.source = data.size();
  data.push_back(Operand::of(array));
}

void make_data(Carried& tensor, std::vector<Operand>& data, const Sizes& sizes) {
  if (tensor.kind == Carried::Kind::data) return;
  if (tensor.kind == Carried::Kind::sizes) {
    tensor.array = Array(tensor.dtype, ir::evaluate_shape(tensor.shape, sizes));
    for (int64_t i = 0; i < tensor.array.size(); ++i) {
      write_element(tensor.array, i,
                    ops::to_scalar(evaluate(tensor.elements[i], sizes), tensor.dtype));
    }
  }
  tensor.kind = Carried::Kind::data;
  tensor.elements.clear();
  set_data(tensor, tensor.array, data);
}

/// Arrays [1, ...] as one.
Array joined(const std::vector<Array>& pile) {
  Shape shape = pile[0].shape();
  shape[0] = std::ssize(pile);
  Array whole(pile[0].dtype(), shape);
  std::byte* next = whole.mutable_data();
  for (const Array& row : pile) {
    require<InputError>(row.dtype() == whole.dtype() && row.shape() == pile[0].shape(),
                        "a scan output is {}{} on one trip and {}{} on another", whole.dtype(),
                        sublist(shape, 1, shape.size()), row.dtype(),
                        sublist(row.shape(), 1, row.shape().size()));
    next = std::copy_n(row.data(), row.nbytes(), next);
  }
  return whole;
}

}  // namespace

bool is_piled(const ops::Script& script, const ops::Point& point, size_t source) {
  const ops::Loop* loop = loop_at(script, point);
  return loop != nullptr && std::ranges::any_of(point.values, [&](const ops::Point::Value& value) {
           return contains(loop->piles, value.name) &&
                  std::ranges::count(value.tensors, source, &Carried::source) > 0;
         });
}

void LoopDriver::visit(ops::Point& point, std::vector<Operand>& data, Sizes& sizes) {
  if (loop_at(script_, point) == nullptr) return;
  const ops::Loop& loop = *loop_at(script_, point);
  try {
    for (const std::string& name : concatenated(loop.carried, loop.piles)) {
      for (Carried& tensor : tensors_of(point, name)) make_data(tensor, data, sizes);
    }
    const Array goes_on = data[tensors_of(point, loop.goes_on)[0].source].to_array();
    const bool has_ended = read_element(goes_on, 0).integer() == 0;
    require<InputError>(has_ended || ++trips_ <= max_trips,
                        "it has not ended within the {} trips that a run may make", max_trips);
    gather_piles(loop, has_ended, point, data, sizes);
    if (!is_exact_) generalize(loop, point, data, sizes);
  } catch (const Error&) {
    const ops::Operation& node = script_.instructions[point.position - 1].operation;
    rethrow_with_context(message("node '{}' ({})", node.name, node.type));
  }
}

/// An extent that differs from the last trip's gets a variable of its own. The others stay as they
/// are, which is mostly constant.
void LoopDriver::generalize(const ops::Loop& loop, ops::Point& point, std::span<const Operand> data,
                            Sizes& sizes) {
  std::vector<std::pair<Sym*, Sym>> changed;
  for (const std::string& name : loop.carried) {
    std::vector<Carried>& tensors = tensors_of(point, name);
    for (size_t i = 0; i < tensors.size(); ++i) {
      Syms& shape = tensors[i].shape;
      const Syms& last = shapes_.try_emplace({name, i}, shape).first->second;
      for (size_t axis = 0; axis < shape.size() && shape.size() == last.size(); ++axis) {
        if (shape[axis] == last[axis]) continue;
        changed.emplace_back(&shape[axis], shape[axis]);
        shape[axis] = data[tensors[i].source].shape[axis];
      }
    }
  }
  Syms variables = changed.empty() ? Syms() : point.variables();
  FingerprintMap<Sym> replacements;
  for (const auto& [extent, before] : changed) {
    const auto [replacement, is_new] = replacements.try_emplace(before.fingerprint());
    if (is_new) replacement->second = ops::add_size(extent->constant(), variables, sizes);
    *extent = replacement->second;
  }
  for (const std::string& name : loop.carried) {
    const std::vector<Carried>& tensors = tensors_of(point, name);
    for (size_t i = 0; i < tensors.size(); ++i) shapes_[{name, i}] = tensors[i].shape;
  }
}

/// Takes what the trips have piled up, and gives it back as one tensor when the loop has ended.
void LoopDriver::gather_piles(const ops::Loop& loop, bool has_ended, ops::Point& point,
                              std::vector<Operand>& data, Sizes& sizes) {
  for (const std::string& name : loop.piles) {
    std::vector<Carried>& tensors = tensors_of(point, name);
    std::vector<Array>& pile = piles_[name];
    for (const Carried& tensor : tensors) pile.push_back(data[tensor.source].to_array());
    if (!has_ended || pile.empty()) {
      tensors.clear();
      continue;
    }
    tensors = {tensors.back()};
    Carried& whole = tensors[0];
    set_data(whole, joined(std::exchange(pile, {})), data);
    Syms variables = point.variables();
    const int64_t rows = data.back().shape[0];
    whole.shape[0] = is_exact_ ? rows : ops::add_size(rows, variables, sizes);
  }
}

}  // namespace pumice::runtime
