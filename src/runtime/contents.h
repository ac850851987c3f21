// The elements of a segment's inputs, for the few that decide a shape or a branch.
#pragma once

#include <span>
#include <vector>

#include "ops/assumptions.h"
#include "runtime/operand.h"

namespace pumice::runtime {

/// Fetches each from the device only when it is asked for, and once.
class Contents {
 public:
  /// Unless `are_known`, asking for any throws ops::NeedsInputContents.
  Contents(std::span<const Operand> inputs, bool are_known)
      : inputs_(inputs), are_known_(are_known) {}

  /// Whether having them all costs nothing.
  bool are_at_hand() const;
  std::span<const Array> all();
  /// With at least those that `assumptions` mention; empty if it mentions none, or none is known.
  std::span<const Array> mentioned_by(const ops::Assumptions& assumptions);

 private:
  void fetch(size_t input);

  std::span<const Operand> inputs_;
  bool are_known_;
  std::vector<Array> arrays_;
  std::vector<bool> is_fetched_;
};

}  // namespace pumice::runtime
