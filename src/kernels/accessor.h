// A value as a kernel's argument. Kernels give logical indices; this alone turns them into a place
// in a buffer or a texel of an image.
#pragma once

#include <span>
#include <string>
#include <variant>

#include "ir/graph.h"
#include "kir/buffer.h"
#include "kir/image.h"

namespace pumice::kernels {

class Accessor {
 public:
  /// One element to store, where `guard` is true.
  struct Element {
    Syms index;
    kir::Value value;
    kir::Value guard;
  };

  /// Declares the kernel's next argument.
  Accessor(kir::Builder& k, kir::Memory::Kind kind, std::string name, const ir::Value& value);

  /// Zero unless `guard` is true; `index` may then be anything.
  kir::Value load(std::span<const Sym> index, kir::Value guard) const;
  /// Neighbours share an access. In an image, `elements` must fill whole texels.
  void store(std::span<const Element> elements) const;
  /// Stores consecutive positions of the layout, padding included.
  void store_run(const Sym& position, const kir::Values& values) const;

 private:
  ir::Layout layout_;
  Storage storage_;
  Syms shape_;
  std::variant<kir::Buffer, kir::Image> memory_;
};

}  // namespace pumice::kernels
