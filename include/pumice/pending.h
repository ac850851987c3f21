// A run that goes on while its caller does something else.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "pumice/array.h"
#include "pumice/tensor.h"

// Declared before the rest, so that it stays out of the shared library's exports.
namespace pumice {
class Worker;
}  // namespace pumice

#pragma GCC visibility push(default)
namespace pumice {

/// An input or an output: on the host, or on the device.
using Data = std::variant<Array, Tensor>;

/// A handle: copies are the same run, and dropping them all does not stop it.
class Pending {
 public:
  /// Gives the outputs once the run has ended, or throws its error. That is a plain Error if it was
  /// cancelled.
  std::vector<Data> wait() const;
  /// Whether `wait` would return at once.
  bool done() const;
  /// Says whether that was in time: the run then writes no output and no state. It is too late once
  /// the run has ended, or has begun to write a tensor of Fetch::into.
  bool cancel();

 private:
  friend class Worker;
  struct State;
  explicit Pending(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace pumice
#pragma GCC visibility pop
