// Memory as an array of elements.
//
// Generators load and store single elements, and never name a vector. Where the offsets prove that
// elements are neighbours in an aligned 16 or 8 bytes, they travel as one access. Memory itself is
// only ever read as 32-bit words, so no element type needs a device feature.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kir/builder.h"

namespace pumice::kir {

/// One element to store. Nothing is written unless `guard` is true.
struct Element {
  Sym offset;
  Value value;
  Value guard;
};

/// Elements are held in registers as widened(dtype). A buffer's size is a multiple of 16 bytes.
class Buffer {
 public:
  /// Of `count` elements, which may depend on run-time sizes.
  static Buffer input(Builder& k, std::string name, DType dtype, const Sym& count);
  static Buffer output(Builder& k, std::string name, DType dtype, const Sym& count = 0);
  /// Shared memory can only be written in whole words.
  static Buffer shared(Builder& k, std::string name, DType dtype, int64_t count);

  /// The same memory with another element type.
  Buffer as(DType dtype) const { return {*k_, memory_, dtype}; }

  /// Zero unless `guard` is true; `offset` may then be anything.
  Value load(const Sym& offset, Value guard) const;
  Value operator[](const Sym& offset) const { return load(offset, k_->boolean(true)); }

  void store(std::span<const Element> elements) const;
  /// Stores consecutive elements.
  void store(const Sym& offset, const Values& values) const;

  /// Sets bits of a word that other threads may be setting too.
  void atomic_or(const Sym& offset, Value bits) const {
    access(Op::atomic_or, bits.type(), offset, {bits});
  }

  /// A cooperative matrix in shared memory, whose rows start `pitch` elements apart; for a B
  /// operand, its columns do. `offset` and `pitch` must be multiples of 16 bytes.
  Value load_matrix(Type type, const Sym& offset, int64_t pitch) const;
  void store_matrix(Value matrix, const Sym& offset, int64_t pitch) const;

 private:
  Buffer(Builder& k, int memory, DType dtype) : k_(&k), memory_(memory), dtype_(dtype) {}

  /// The numbers of words that this memory can access at once, widest first.
  std::vector<int> access_widths() const;
  Value load_word(const Sym& offset, Value guard) const;
  void store_words(std::vector<Element> words) const;
  void store_part_of_word(const Element& element) const;
  Value access(Op op, Type type, const Sym& index, const Values& data) const;

  Builder* k_;
  int memory_;
  DType dtype_;
};

}  // namespace pumice::kir
