// A model as one list of instructions. The bodies of If, Loop, Scan and SequenceMap are laid out in
// it with jumps between them, so that a place in a run is one number however deep they nest.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ops/call.h"

namespace pumice::ops {

using Names = std::vector<std::string>;

struct Instruction {
  enum class Kind : uint8_t {
    compute,  ///< The outputs are `lowering` of the inputs.
    move,     ///< The outputs are the inputs, all at once.
    branch,   ///< Goes to `target` if its input is false.
    jump,     ///< Goes to `target`.
    /// Starts each trip of the loop numbered `target`, and is followed by the branch that ends it.
    loop_head,
  };

  Kind kind = Kind::compute;
  /// With the name and type of the node that it comes from.
  Operation operation;
  Lowering lowering;
  size_t target = 0;
};

/// The names that a loop runs on.
struct Loop {
  std::string goes_on;  ///< Whether there is another trip.
  std::string limit;    ///< The most trips; empty if there is no limit.
  Names carried;        ///< All that a trip changes, `goes_on` included, but for the piles.
  Names piles;          ///< Sequences that each trip adds a tensor [1, ...] to.
};

struct Script {
  /// The positions after the instruction that first writes a name, and of the last that may read
  /// it.
  struct Lifetime {
    size_t first = 0;
    size_t last = 0;
  };

  std::vector<Instruction> instructions;
  std::vector<Loop> loops;
  std::map<std::string, Array> constants;
  std::vector<Port> outputs;
  bool is_probed = false;  ///< As in the Model.
  /// Names that no instruction writes are alive from the start.
  std::unordered_map<std::string, Lifetime> lifetimes;

  /// Whether the value that `name` has before the instruction at `position` may still be read.
  bool is_alive(const std::string& name, size_t position) const;
};

/// Throws ModelError if a body does not fit its node.
Script write_script(const Model& model);

}  // namespace pumice::ops
