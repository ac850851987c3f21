// Graphs that are promised to be one kernel.
#pragma once

#include <memory>
#include <string>

#include "pumice/graph.h"

// Declared before the rest, so that it stays out of the shared library's exports.
namespace pumice {
struct Target;
}  // namespace pumice

#pragma GCC visibility push(default)
namespace pumice {

/// A yes, or a no with its reason.
struct Status {
  /// Empty for a yes.
  std::string reason;

  explicit operator bool() const { return reason.empty(); }
};

/// A Graph whose run is one dispatch, so it holds at most one matrix product or convolution.
///
/// A call that would break the promise throws what `validate` would have said, and adds nothing.
/// An operator must form one kernel with all that it depends on, and an output with all the others.
/// Results that are not outputs never get memory. Work on constants alone is done once, at load,
/// and does not count.
///
/// A Session fuses it whatever the cost. If its sizes, options or device need a second kernel after
/// all, it throws UnsupportedError.
class Sketch : public Graph {
 public:
  /// `device` is as in Options, and is the default of Sessions made from the sketch.
  explicit Sketch(const std::string& device = "");

  // These take the arguments of op_results.

  /// Whether the device can run the call at all, in any number of kernels.
  Status is_supported(const std::string& type, const Operands& inputs,
                      const Attributes& attributes = {}, std::optional<size_t> count = {},
                      const Labels& labels = {}) const;
  /// Whether the call can also join this sketch. Changes nothing.
  Status validate(const std::string& type, const Operands& inputs,
                  const Attributes& attributes = {}, std::optional<size_t> count = {},
                  const Labels& labels = {}) const;

 private:
  std::shared_ptr<const Target> target_;
};

}  // namespace pumice
#pragma GCC visibility pop
