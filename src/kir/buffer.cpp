#include "kir/buffer.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "kir/bits.h"

namespace pumice::kir {
namespace {

/// Whether `offset % count` is a constant.
bool has_fixed_phase(const Sym& offset, int64_t count) {
  return std::ranges::all_of(offset.terms(),
                             [&](const Sym::Term& term) { return term.coefficient % count == 0; });
}

/// Takes from `elements` each set of `count` that fills an aligned run under one guard, and returns
/// them as elements of the wider unit, with `merge` of their values.
std::vector<Element> take_runs(std::vector<Element>& elements, int64_t count,
                               const std::function<Value(const Values&)>& merge) {
  const auto key_of = [](const Sym& offset, Value guard) {
    return Fingerprint::of(offset, guard.place());
  };
  FingerprintMap<Value> waiting;
  for (const Element& e : elements) waiting.insert_or_assign(key_of(e.offset, e.guard), e.value);

  std::vector<Element> runs;
  for (const Element& first : elements) {
    if (!has_fixed_phase(first.offset, count) || first.offset.constant() % count != 0) continue;
    Values values;
    while (std::ssize(values) < count) {
      const auto found = waiting.find(key_of(first.offset + std::ssize(values), first.guard));
      if (found == waiting.end()) break;
      values.push_back(found->second);
    }
    if (std::ssize(values) < count) continue;
    runs.push_back({first.offset / count, merge(values), first.guard});
    for (int64_t i = 0; i < count; ++i) waiting.erase(key_of(first.offset + i, first.guard));
  }
  std::erase_if(elements,
                [&](const Element& e) { return !waiting.contains(key_of(e.offset, e.guard)); });
  return runs;
}

}  // namespace

Buffer Buffer::input(Builder& k, std::string name, DType dtype, const Sym& count) {
  const auto [least, most] = (count * static_cast<int64_t>(size_of(dtype))).range();
  return {k,
          k.add_memory({.kind = Memory::Kind::input,
                        .name = std::move(name),
                        .bytes = least,
                        .most_bytes = most}),
          dtype};
}

Buffer Buffer::output(Builder& k, std::string name, DType dtype, const Sym& count) {
  const int64_t most = count.range().hi * static_cast<int64_t>(size_of(dtype));
  return {k,
          k.add_memory({.kind = Memory::Kind::output, .name = std::move(name), .most_bytes = most}),
          dtype};
}

Buffer Buffer::shared(Builder& k, std::string name, DType dtype, int64_t count) {
  const int64_t bytes = count * static_cast<int64_t>(size_of(dtype));
  return {k, k.add_memory({Memory::Kind::shared, std::move(name), bytes}), dtype};
}

std::vector<int> Buffer::access_widths() const {
  // Shared memory cannot be aliased, so it has one type: an array of 4-word vectors.
  return k_->memory(memory_).kind == Memory::Kind::shared ? std::vector{4, 1}
                                                          : std::vector{4, 2, 1};
}

Value Buffer::access(Op op, Type type, const Sym& index, const Values& data) const {
  // A constant part that stays apart becomes the offset field of the machine's instruction.
  const int64_t immediate = std::max<int64_t>(index.constant(), 0);
  return k_->emit(op, type, concatenated({k_->value(index - immediate)}, data), immediate, memory_);
}

Value Buffer::load_word(const Sym& offset, Value guard) const {
  const std::vector<int> widths = access_widths();
  const int width =
      *std::ranges::find_if(widths, [&](int n) { return has_fixed_phase(offset, n); });
  const Type type = {DType::u32, width};
  const int64_t component = floor_mod(offset.constant(), width);
  const bool is_safe = guard.is_true() || (offset.range().lo >= 0 &&
                                           offset.range().hi < k_->memory(memory_).bytes / 4);
  // No branch: it would keep the loads on either side of it from being in flight together.
  const Value whole =
      is_safe ? access(Op::load, type, offset / width, {})
              : k_->emit(Op::load, type, {select(guard, k_->value(offset / width), k_->value(0))},
                         0, memory_);
  const Value loaded = whole[component];
  return select(guard, loaded, loaded.like(0));
}

Value Buffer::load(const Sym& offset, Value guard) const {
  if (guard.is_false()) return k_->number(0, widened(dtype_));
  const int bits = bits_of(dtype_);
  if (bits == 64) {
    return vector({load_word(offset * 2, guard), load_word(offset * 2 + 1, guard)})
        .bitcast({dtype_});
  }
  if (bits == 32) return load_word(offset, guard).bitcast({dtype_});
  const Value whole = load_word(offset / (32 / bits), guard);
  const Sym part = offset % (32 / bits);
  if (dtype_ == DType::f16 && part.is_constant()) return unpack_half(whole, part.constant());
  return from_bits(whole >> k_->value(part * bits).cast(DType::u32), dtype_);
}

void Buffer::store_words(std::vector<Element> words) const {
  std::vector<Element> accesses;
  for (const int width : access_widths()) {
    accesses = concatenated(std::move(accesses), take_runs(words, width, vector));
  }
  std::ranges::stable_sort(accesses, {}, [](const Element& e) { return e.guard.place(); });
  for (auto next = accesses.begin(); next != accesses.end();) {
    const auto first = next;
    while (next != accesses.end() && next->guard.place() == first->guard.place()) ++next;
    k_->when(first->guard, [&] {
      for (auto e = first; e != next; ++e)
        access(Op::store, e->value.type(), e->offset, {e->value});
    });
  }
}

void Buffer::store_part_of_word(const Element& element) const {
  invariant(k_->memory(memory_).kind != Memory::Kind::shared, "a part of a shared word is stored");
  const int bits = bits_of(dtype_);
  k_->when(element.guard, [&] {
    const Value value = to_bits(element.value, dtype_);
    if (bits == 16 ? k_->dialect().storage16 : k_->dialect().storage8) {
      const DType narrow = bits == 16 ? DType::u16 : DType::u8;
      access(Op::store, {narrow}, element.offset, {value.cast(narrow)});
      return;
    }
    // Other threads own the rest of the word.
    const Value shift = k_->value(element.offset % (32 / bits) * bits).cast(DType::u32);
    const Value mask = value.like((1 << bits) - 1) << shift;
    access(Op::atomic_and, {DType::u32}, element.offset / (32 / bits), {!mask});
    access(Op::atomic_or, {DType::u32}, element.offset / (32 / bits), {value << shift});
  });
}

void Buffer::store(std::span<const Element> elements) const {
  const int bits = bits_of(dtype_);
  std::vector<Element> words;
  std::vector<Element> parts;
  for (const auto& [offset, value, guard] : elements) {
    invariant(value.dtype() == widened(dtype_), "{} is stored as {}", value.dtype(), dtype_);
    if (bits < 32) parts.push_back({offset, value, guard});
    for (int i = 0; i < bits / 32; ++i) {
      words.push_back({offset * (bits / 32) + i, value.bitcast({DType::u32, bits / 32})[i], guard});
    }
  }
  if (bits < 32) {
    words = take_runs(parts, 32 / bits, [&](const Values& values) {
      if (dtype_ == DType::f16) return pack_halves(values[0], values[1]);
      Value packed = to_bits(values[0], dtype_);
      for (int i = 1; i < 32 / bits; ++i)
        packed = packed | (to_bits(values[i], dtype_) << i * bits);
      return packed;
    });
  }
  store_words(std::move(words));
  for (const Element& part : parts) store_part_of_word(part);
}

void Buffer::store(const Sym& offset, const Values& values) const {
  std::vector<Element> elements;
  for (const Value value : values) {
    elements.push_back({offset + std::ssize(elements), value, k_->boolean(true)});
  }
  store(elements);
}

Value Buffer::load_matrix(Type type, const Sym& offset, int64_t pitch) const {
  const int64_t unit = 128 / bits_of(dtype_);
  return k_->emit(Op::matrix_load, type, {k_->value(offset / unit)}, pitch / unit, memory_);
}

void Buffer::store_matrix(Value matrix, const Sym& offset, int64_t pitch) const {
  const int64_t unit = 128 / bits_of(dtype_);
  k_->emit(Op::matrix_store, matrix.type(), {k_->value(offset / unit), matrix}, pitch / unit,
           memory_);
}

}  // namespace pumice::kir
