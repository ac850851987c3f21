// How a value lies in memory.
#pragma once

#include "ir/layout.h"
#include "pumice/storage.h"

namespace pumice::ir {

/// The layout's axes are those of the value's shape.
struct Format {
  Layout layout;
  Storage storage = Storage::buffer;

  Fingerprint fingerprint() const { return Fingerprint::of(layout, storage); }
  bool operator==(const Format&) const = default;
};

}  // namespace pumice::ir
