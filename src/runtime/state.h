// The tensors that one conversation keeps on the device between runs.
#pragma once

#include <optional>
#include <vector>

#include "runtime/call.h"

namespace pumice::runtime {

struct StateSettings {
  std::optional<OpenDevice> device;
  /// The model's.
  std::vector<Port> inputs;
  std::vector<Link> links;
  /// For each link, whether fp32 is kept as fp16.
  std::vector<bool> is_half;
  int64_t limit = 0;
};

/// An axis that grows is outermost in memory. Addresses then depend on neither the length nor the
/// capacity: a run appends, truncating only lowers a number, and one Program serves any buffer.
class State {
 public:
  /// Empty. The settings must outlive it.
  explicit State(const StateSettings& settings);

  /// Fills in the linked inputs and orders of a call whose other inputs are there. A linked input
  /// that is there too replaces its state. Nothing changes until `advance`.
  void join(Call& call);
  /// The same with no memory, for inputs that have only their shapes.
  void describe(Call& call) const;
  /// Keeps the outputs of that call's run.
  void advance(const std::vector<Operand>& outputs);

  void reset();
  /// Throws InputError unless all of it grows, and is at least so long.
  void truncate(int64_t length);

 private:
  struct Memory {
    std::optional<Shape> shape;  // unset while it is empty
    std::shared_ptr<Backing> current;
    /// Takes the output where that cannot be appended to the input.
    std::shared_ptr<Backing> spare;
  };

  struct Kept {
    Encoding encoding;
    Memory own = {};
    /// Set if the last call fed the input. It takes the place of `own` only if that call succeeds.
    std::optional<Memory> fed = {};

    Memory& in_use() { return fed ? *fed : own; }
  };

  Shape first_shape(const Link& link, const Call& call) const;
  Operand input_for(size_t link, const Call& call);
  std::shared_ptr<Backing> place(size_t link, const Operand& result, bool is_appended);
  void reserve(std::shared_ptr<Backing>& backing, const Link& link, const Operand& tensor,
               bool keeps_contents) const;

  const StateSettings& settings_;
  std::vector<Kept> kept_;
};

}  // namespace pumice::runtime
