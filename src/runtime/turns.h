// Keeps the uses of a tensor or a Session in the order that they were asked for, whichever threads
// carry them out.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/process.h"

namespace pumice::runtime {

struct PlaceInLine;

/// The last accesses to something. It lives with that thing, so that no handle can miss one.
class Usage {
 public:
  /// From before a fork. The thing must then be neither used nor destroyed.
  bool is_inherited() const { return origin_.is_inherited(); }
  void require_here() const { origin_.require_here("this Session or Tensor was made"); }

 private:
  friend class Turn;
  Origin origin_;
  std::shared_ptr<PlaceInLine> write_;
  std::vector<std::shared_ptr<PlaceInLine>> reads_;  // since that write
};

/// A place in line, which ends with this object. All take their places under one lock, so no two
/// ever wait for each other.
class Turn {
 public:
  Turn(std::span<Usage* const> reads, std::span<Usage* const> writes);
  /// Has waited already, and has `usage` to itself.
  explicit Turn(Usage& usage);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  /// If it has not come yet, those behind it wait for those before it.
  ~Turn();

  /// Until each earlier turn has ended that writes what this one uses, or reads what it writes. It
  /// can be interrupted.
  void wait();

 private:
  std::shared_ptr<PlaceInLine> place_;
  std::optional<AtWork> work_;  // once it has come
};

}  // namespace pumice::runtime
