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

std::vector<Carried>& tensors_of(ops::Point& point, const std::string& name) {
  return std::ranges::find(point.values, name, &ops::Point::Value::name)->tensors;
}

void make_data(Carried& tensor, const Sizes& sizes) {
  if (tensor.kind == Carried::Kind::sizes) {
    tensor.array = Array(tensor.dtype, ir::evaluate_shape(tensor.shape, sizes));
    for (int64_t i = 0; i < tensor.array.size(); ++i) {
      write_element(tensor.array, i,
                    ops::to_scalar(evaluate(tensor.elements[i], sizes), tensor.dtype));
    }
  }
  tensor.kind = Carried::Kind::data;
  tensor.elements.clear();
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

void LoopDriver::visit(ops::Point& point, Sizes& sizes) {
  if (point.position == 0) return;
  const ops::Instruction& head = script_.instructions[point.position - 1];
  if (head.kind != ops::Instruction::Kind::loop_head) return;
  const ops::Loop& loop = script_.loops[head.target];
  try {
    for (const std::string& name : concatenated(loop.carried, loop.piles)) {
      for (Carried& tensor : tensors_of(point, name)) make_data(tensor, sizes);
    }
    const bool has_ended = read_element(tensors_of(point, loop.goes_on)[0].array, 0).integer() == 0;
    require<InputError>(has_ended || ++trips_ <= max_trips,
                        "it has not ended within the {} trips that a run may make", max_trips);
    gather_piles(loop, has_ended, point, sizes);
    if (!is_exact_) generalize(loop, point, sizes);
  } catch (const Error&) {
    rethrow_with_context(message("node '{}' ({})", head.operation.name, head.operation.type));
  }
}

/// An extent that differs from the last trip's gets a variable of its own. The others stay as they
/// are, which is mostly constant.
void LoopDriver::generalize(const ops::Loop& loop, ops::Point& point, Sizes& sizes) {
  std::vector<std::pair<Sym*, Sym>> changed;
  for (const std::string& name : loop.carried) {
    std::vector<Carried>& tensors = tensors_of(point, name);
    for (size_t i = 0; i < tensors.size(); ++i) {
      Syms& shape = tensors[i].shape;
      const Syms& last = shapes_.try_emplace({name, i}, shape).first->second;
      for (size_t axis = 0; axis < shape.size() && shape.size() == last.size(); ++axis) {
        if (shape[axis] == last[axis]) continue;
        changed.emplace_back(&shape[axis], shape[axis]);
        shape[axis] = tensors[i].array.shape()[axis];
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
                              Sizes& sizes) {
  for (const std::string& name : loop.piles) {
    std::vector<Carried>& tensors = tensors_of(point, name);
    std::vector<Array>& pile = piles_[name];
    for (const Carried& tensor : tensors) pile.push_back(tensor.array);
    if (!has_ended || pile.empty()) {
      tensors.clear();
      continue;
    }
    tensors = {tensors.back()};
    Carried& whole = tensors[0];
    whole.array = joined(std::exchange(pile, {}));
    Syms variables = point.variables();
    const int64_t rows = whole.array.shape()[0];
    whole.shape[0] = is_exact_ ? rows : ops::add_size(rows, variables, sizes);
  }
}

}  // namespace pumice::runtime
