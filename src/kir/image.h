// Memory as a grid of texels, each of four elements.
//
// As with a Buffer, generators load and store single elements. Those of one texel are fetched once.
// But a texel can only be written whole, so a thread must store all four of its lanes together.
#pragma once

#include <array>
#include <span>
#include <string>

#include "kir/builder.h"

namespace pumice::kir {

/// Elements are held in registers as widened(dtype), which has at most 32 bits.
class Image {
 public:
  static constexpr int lanes = 4;
  /// Along the width, the height and the depth.
  using Place = std::array<Sym, 3>;

  /// One element to store. A texel is written if any guard is true, with zero in the other lanes.
  struct Element {
    Place texel;
    Sym lane;
    Value value;
    Value guard;
  };

  /// An input or an output, of at least these extents.
  Image(Builder& k, Memory::Kind kind, std::string name, DType dtype, Storage storage,
        Place extents);

  const Place& extents() const { return extents_; }

  /// Zero unless `guard` is true; the place may then be anything.
  Value load(const Place& texel, const Sym& lane, Value guard) const;
  /// Each texel among `elements` must have its first `filled` lanes there, as constants.
  void store(std::span<const Element> elements, int64_t filled = lanes) const;

 private:
  Value coordinates(const Place& texel) const;
  void store_texel(std::span<const Element* const> elements, int64_t filled) const;

  Builder* k_;
  DType dtype_;
  int memory_;
  Place extents_;
};

/// The type of a texel's lanes in an image that holds `dtype`.
DType texel_dtype(DType dtype);

}  // namespace pumice::kir
