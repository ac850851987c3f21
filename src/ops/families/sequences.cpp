// Sequences and optionals. Both exist only while lowering: a sequence is a list of tensors, and an
// optional is its element or nothing. So they cost no kernel, and their lengths are assumptions.
#include <numeric>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

/// Each element is a value of its own in the graph.
constexpr int64_t max_length = 4096;

void require_length(int64_t length) {
  require<UnsupportedError>(length <= max_length,
                            "a sequence of {} tensors exceeds the limit of {}", length, max_length);
}

Results sequence_of(Tensors tensors) {
  require_length(std::ssize(tensors));
  for (const Tensor& tensor : tensors) {
    require(tensor.dtype() == tensors[0].dtype(), "a sequence cannot hold both {} and {}",
            tensors[0].dtype(), tensor.dtype());
  }
  return Results::sequence(std::move(tensors));
}

/// The place in the sequence that `input` names, at most `last`; that one if it is left out.
int64_t position(Builder& b, const Call& call, size_t input, int64_t last) {
  const int64_t length = std::ssize(call.sequence(0));
  const Ints given = call.has_input(input) ? fixed_integers(b, call.input(input)) : Ints{last};
  require(given.size() == 1, "the position must be one number");
  require(given[0] >= -length && given[0] <= last,
          "position {} is out of range for a sequence of {} tensors", given[0], length);
  return given[0] < 0 ? given[0] + length : given[0];
}

Results lower_at(Builder& b, const Call& call) {
  require(call.has_input(1), "the position is missing");
  return call.sequence(0)[position(b, call, 1, std::ssize(call.sequence(0)) - 1)];
}

Results lower_insert(Builder& b, const Call& call) {
  const Tensors& tensors = call.sequence(0);
  const size_t place = position(b, call, 2, std::ssize(tensors));
  return sequence_of(concatenated(concatenated(sublist(tensors, 0, place), {call.input(1)}),
                                  sublist(tensors, place, tensors.size())));
}

Results lower_erase(Builder& b, const Call& call) {
  Tensors tensors = call.sequence(0);
  tensors.erase(tensors.begin() + position(b, call, 1, std::ssize(tensors) - 1));
  return sequence_of(std::move(tensors));
}

Syms split_lengths(Builder& b, const Call& call, const Sym& extent) {
  if (call.has_input(1) && call.input(1).rank() > 0) return b.integers(call.input(1));
  const Sym length = call.has_input(1) ? b.integers(call.input(1))[0] : 1;
  require(b.at_least(length, 1), "the parts' length must be positive");
  const int64_t count = b.at_least(extent, 1) ? b.fix((extent - 1) / length + 1) : 0;
  require_length(count);
  Syms lengths(count, length);
  if (count > 0) lengths.back() = extent - length * (count - 1);
  return lengths;
}

Results lower_split(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", 0));
  const bool keeps_axis = call.has_input(1) || call.flag("keepdims", true);
  const Syms lengths = split_lengths(b, call, x.dim(axis));
  require_length(std::ssize(lengths));
  require(b.equal(std::accumulate(lengths.begin(), lengths.end(), Sym()), x.dim(axis)),
          "cannot split an axis of {} into parts of {}", x.dim(axis), lengths);
  Tensors parts;
  Sym start = 0;
  for (const Sym& length : lengths) {
    const Tensor part = b.map(with(x.shape(), axis, length),
                              [&](const Index& i) { return x(with(i, axis, i[axis] + start)); });
    parts.push_back(keeps_axis ? part : drop_axes(b, part, {axis}));
    start = start + length;
  }
  return sequence_of(std::move(parts));
}

Results lower_concat(Builder& b, const Call& call) {
  Tensors parts = call.sequence(0);
  require(!parts.empty(), "the sequence is empty");
  const int added = call.flag("new_axis") ? 1 : 0;
  const int rank = parts[0].rank();
  const int axis = normalize_axis(call.attribute<int64_t>("axis"), rank + added);
  for (Tensor& part : parts) {
    require(part.rank() == rank, "the tensors differ in rank: {} and {}", rank, part.rank());
    Syms shape = part.shape();
    shape.insert(shape.begin() + axis, added, 1);
    part = reshape(b, part, shape);
  }
  return concat(b, parts, axis);
}

bool has_element(const Call& call) { return call.has_input(0) || call.is_sequence(0); }

Results lower_optional(Builder& /*b*/, const Call& call) {
  if (!has_element(call)) return Results::nothing();
  return call.is_sequence(0) ? Results::sequence(call.sequence(0)) : call.input(0);
}

}  // namespace

void add_sequences(Registry& operators) {
  operators["ConcatFromSequence"] = lower_concat;
  operators["Optional"] = lower_optional;
  operators["OptionalGetElement"] = [](Builder& b, const Call& call) {
    require(has_element(call), "the optional is empty");
    return lower_optional(b, call);
  };
  operators["OptionalHasElement"] = [](Builder& b, const Call& call) {
    return b.map({}, [&](const Index&) { return ir::boolean(has_element(call)); });
  };
  operators["SequenceAt"] = lower_at;
  operators["SequenceConstruct"] = [](Builder&, const Call& call) {
    return sequence_of(call.inputs());
  };
  operators["SequenceEmpty"] = [](Builder&, const Call&) { return Results::sequence({}); };
  operators["SequenceErase"] = lower_erase;
  operators["SequenceInsert"] = lower_insert;
  operators["SequenceLength"] = [](Builder& b, const Call& call) {
    return b.constant(Array(Shape{}, Ints{std::ssize(call.sequence(0))}));
  };
  operators["SplitToSequence"] = lower_split;
}

}  // namespace pumice::ops
