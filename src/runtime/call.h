// What one run is given, and what it is asked for.
#pragma once

#include <functional>
#include <vector>

#include "pumice/port.h"
#include "runtime/operand.h"

namespace pumice::runtime {

/// An output that feeds an input in the next run, by their places among the model's.
struct Link {
  size_t input;
  size_t output;
  int axis = -1;  ///< Along which it grows, if it does.
};

/// How an output is wanted.
struct Order {
  enum class Route : uint8_t { nowhere, host, device };

  Route route = Route::host;
  Encoding encoding = {};
  /// On the way to the device: gives the memory for a result of this type and shape, or throws. If
  /// `is_appended`, the run writes only what is new, so it must be the memory of the linked input.
  /// If unset, the run lends a buffer.
  std::function<std::shared_ptr<Backing>(const Operand& result, bool is_appended)> place = {};
};

struct Call {
  /// In the model's order, and fitting their ports. One more follows for each of the `overridden`
  /// initializers.
  std::vector<Operand> inputs;
  std::vector<Port> overridden;
  /// One for each of the model's outputs.
  std::vector<Order> orders;
  /// If set, it is called before anything is written to an output's backing, and may throw.
  std::function<void()> before_writing;
};

}  // namespace pumice::runtime
