// Puts the names of their axes on the values of a segment.
#pragma once

#include <string>
#include <unordered_map>

#include "ops/call.h"

namespace pumice::ops {

/// The graph builder declares names for each operation. Those of an ONNX file begin as NCHW and its
/// kin, and travel from there. They only describe: no result depends on them.
class Namer {
 public:
  /// For an operation that has just been lowered.
  void note(Builder& b, const Operation& operation, const Call& call, const Results& results);
  void name_values(ir::Graph& graph) const;

 private:
  void note_declared(const Operation& operation, const Call& call, const Tensors& results);
  void note_implied(Builder& b, const Operation& operation, const Call& call,
                    const Tensors& results);
  /// The first names that a value gets stay.
  const std::string& name(const Tensor& tensor, std::string names);

  std::unordered_map<ir::ValueId, std::string> names_;
};

}  // namespace pumice::ops
