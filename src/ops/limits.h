// What keeps a small file from asking for endless work. docs/files.md lists every limit.
#pragma once

#include <cstddef>

#include "base/sym.h"

namespace pumice::ops {

/// Beyond any memory, and small enough that sums and small multiples of sizes cannot overflow.
constexpr int64_t max_elements = int64_t{1} << 48U;

/// Throws UnsupportedError if no tensor may have so many axes.
void require_rank(size_t rank);
/// The same for so many elements, with each empty axis taken as one.
void require_countable(const Syms& shape);

/// Whether a size's formula has grown too long to follow further. One that names an earlier size
/// twice doubles with each operator.
bool is_intricate(const Sym& size);

}  // namespace pumice::ops
