// What a back end asks of the tensors that its kernels read and write.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pumice/storage.h"

namespace pumice {

/// The layout solver meets every requirement of a target, and the verifier checks that it did.
struct Requirement {
  enum class Operand : uint8_t {
    input,  ///< Whatever the kernel loads.
    lhs,    ///< What a contraction's left operand loads: the activations, if it has weights.
    rhs,    ///< The same for the right one. Prepacked weights have the axes "GOI".
    output,
  };

  /// The kernels that it is for, as `explain` names them: "coopmat", "fma", "reduce", ...
  std::string variant;
  Operand operand;
  /// A layout string. Unless it is "*", the requirement is only for tensors that have its axes.
  std::string layout = "*";
  std::optional<Storage> storage = std::nullopt;
};

}  // namespace pumice
