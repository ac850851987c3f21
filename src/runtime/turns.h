// Keeps the uses of a tensor or a Session in the order that they were asked for, whichever threads
// carry them out.
#pragma once

#include <future>
#include <vector>

namespace pumice::runtime {

/// The last accesses to something. It lives with that thing, so that no handle can miss one.
class Usage {
 private:
  friend class Turn;
  std::shared_future<void> write_;
  std::vector<std::shared_future<void>> reads_;  // since that write
};

/// A place in line, which ends with this object. All take their places under one lock, so no two
/// ever wait for each other.
class Turn {
 public:
  Turn(const std::vector<Usage*>& reads, const std::vector<Usage*>& writes);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  /// Waits too: those behind it rely on that, even if it was given up.
  ~Turn();

  /// Until each earlier turn has ended that writes what this one uses, or reads what it writes.
  void wait() const;

 private:
  std::vector<std::shared_future<void>> earlier_;
  std::promise<void> ended_;
};

}  // namespace pumice::runtime
