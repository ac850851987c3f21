#include "runtime/state.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "ops/model.h"
#include "runtime/buckets.h"

namespace pumice::runtime {
namespace {

/// A limit is reserved at once, so that the past is never copied, unless that would take more than
/// this share of the device's memory.
constexpr int64_t reserved_share = 8;

ir::Layout with_outermost(int rank, int axis) {
  std::vector<int> axes = sequence(0, rank);
  std::stable_partition(axes.begin(), axes.end(), [&](int other) { return other == axis; });
  return ir::Layout::ordered(axes);
}

bool fits(const Operand& tensor, const Port& port) {
  const auto agrees = [](int64_t size, const Dimension& axis) {
    return axis.size.value_or(size) == size;
  };
  return tensor.dtype == port.dtype && std::ranges::equal(tensor.shape, port.shape.value(), agrees);
}

}  // namespace

State::State(const StateSettings& settings) : settings_(settings) {
  for (const Link& link : settings.links) {
    const int rank = static_cast<int>(settings.inputs[link.input].shape.value().size());
    Encoding encoding = Encoding::of({with_outermost(rank, link.axis)});
    if (settings.is_half[kept_.size()]) encoding.dtype = DType::f16;
    kept_.push_back({std::move(encoding)});
  }
}

/// A dynamic size is that of a fed axis with the same name. A batch may go by another.
Shape State::first_shape(const Link& link, const Call& call) const {
  Sizes fed;
  std::optional<int64_t> batch;
  for (size_t i = 0; i < settings_.inputs.size(); ++i) {
    const auto& declared = settings_.inputs[i].shape;
    const Shape& shape = call.inputs[i].shape;
    if (std::ranges::count(settings_.links, i, &Link::input) > 0 || shape.empty()) continue;
    batch = batch.value_or(shape[0]);
    for (size_t axis = 0; declared && axis < shape.size(); ++axis)
      fed.emplace((*declared)[axis].name, shape[axis]);
  }
  fed.erase("");
  const Port& port = settings_.inputs[link.input];
  Shape shape;
  for (const auto& [size, name] : port.shape.value()) {
    if (size || std::ssize(shape) == link.axis) {
      shape.push_back(size.value_or(0));
      continue;
    }
    require<InputError>(fed.contains(name) || (shape.empty() && batch),
                        "state: no input gives the size of axis {} of '{}', which is {}; fix it "
                        "with dims, or feed '{}' once",
                        shape.size(), port.name, ops::describe(port), port.name);
    shape.push_back(fed.contains(name) ? fed[name] : batch.value());
  }
  return shape;
}

/// Capacity doubles, so that growing copies each element less than once on average.
void State::reserve(std::shared_ptr<Backing>& backing, const Link& link, const Operand& tensor,
                    bool keeps_contents) const {
  const int64_t length = link.axis < 0 ? 0 : tensor.shape[link.axis];
  const int64_t limit = settings_.limit;
  require<InputError>(limit == 0 || length <= limit,
                      "the state '{}' would grow to {}, beyond the state_limit of {}",
                      settings_.inputs[link.input].name, length, limit);
  int64_t bytes = tensor.tenant().bytes;
  if (backing && backing->can_hold({bytes})) return;
  if (length > 0 && bytes > 0) {
    const int64_t row = bytes / length;
    int64_t rows = ceil_power_of_two(std::max(length, short_state));
    if (settings_.device) {
      const Limits& limits = settings_.device->target.limits;
      const int64_t share = settings_.device->budget->limit() / reserved_share / std::ssize(kept_);
      if (limit <= std::min(share, limits.allocation_bytes / 2) / row) rows = std::max(rows, limit);
    }
    bytes = row * (limit > 0 ? std::min(rows, limit) : rows);
  }
  if (backing) {
    backing->grow(bytes, keeps_contents ? backing->capacity().bytes : 0);
  } else {
    backing = std::make_shared<Backing>(settings_.device, Tenant{bytes});
  }
}

Operand State::input_for(size_t link, const Call& call) {
  const Link& linked = settings_.links[link];
  Kept& kept = kept_[link];
  const Operand& fed = call.inputs[linked.input];
  const bool is_fed = fed.host || fed.backing;
  if (!is_fed) kept.fed.reset();
  if (is_fed && !kept.fed) kept.fed.emplace();
  Memory& memory = kept.in_use();
  if (is_fed) memory.shape = fed.shape;
  Operand input = {settings_.inputs[linked.input].dtype.value(),
                   memory.shape ? *memory.shape : first_shape(linked, call), kept.encoding};
  if (is_fed || !memory.shape) reserve(memory.current, linked, input, false);
  input.backing = memory.current;
  if (is_fed) {
    input.assign(fed.to_array());
  } else if (!memory.shape && linked.axis < 0) {
    memory.current->clear();
  }
  return input;
}

std::shared_ptr<Backing> State::place(size_t link, const Operand& result, bool is_appended) {
  const Link& linked = settings_.links[link];
  const Port& port = settings_.inputs[linked.input];
  if (!fits(result, port)) {
    fail<InputError>("state: the model gives {}{} for '{}', which must be {}", result.dtype,
                     result.shape, port.name, ops::describe(port));
  }
  auto& [shape, current, spare] = kept_[link].in_use();
  const bool is_empty = linked.axis >= 0 && (!shape || (*shape)[linked.axis] == 0);
  std::shared_ptr<Backing>& backing = is_appended || is_empty ? current : spare;
  reserve(backing, linked, result, is_appended);
  return backing;
}

void State::join(Call& call) {
  // All first, so that a call is as it was if one fails.
  std::vector<Operand> inputs(kept_.size());
  for (size_t i = 0; i < kept_.size(); ++i) inputs[i] = input_for(i, call);
  for (size_t i = 0; i < kept_.size(); ++i) {
    const Link& link = settings_.links[i];
    call.inputs[link.input] = std::move(inputs[i]);
    call.orders[link.output] = {Order::Route::device, kept_[i].encoding,
                                [this, i](const Operand& result, bool is_appended) {
                                  return place(i, result, is_appended);
                                }};
  }
}

void State::describe(Call& call) const {
  for (size_t i = 0; i < kept_.size(); ++i) {
    const Link& link = settings_.links[i];
    call.inputs[link.input].encoding = call.orders[link.output].encoding = kept_[i].encoding;
  }
}

void State::advance(const std::vector<Operand>& outputs) {
  for (size_t i = 0; i < kept_.size(); ++i) {
    const Operand& output = outputs[settings_.links[i].output];
    Memory& own = kept_[i].own;
    if (auto& fed = kept_[i].fed) std::swap(own, *fed);
    own.shape = output.shape;
    if (output.backing != own.current) std::swap(own.current, own.spare);
  }
}

void State::reset() {
  for (Kept& kept : kept_) kept.own.shape.reset();
}

void State::truncate(int64_t length) {
  require<InputError>(!kept_.empty(), "this Session has no state");
  for (size_t i = 0; i < kept_.size(); ++i) {
    const Link& link = settings_.links[i];
    const std::string& name = settings_.inputs[link.input].name;
    require<InputError>(link.axis >= 0,
                        "the state '{}' has no axis that grows, so it cannot go back", name);
    const std::optional<Shape>& shape = kept_[i].own.shape;
    const int64_t now = shape ? (*shape)[link.axis] : 0;
    require<InputError>(0 <= length && length <= now,
                        "cannot truncate the state '{}' from {} to {}", name, now, length);
  }
  for (size_t i = 0; i < kept_.size(); ++i) {
    if (auto& shape = kept_[i].own.shape) (*shape)[settings_.links[i].axis] = length;
  }
}

}  // namespace pumice::runtime
