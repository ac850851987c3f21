// The way from a public Session to the commands of a run.
#pragma once

#include "pumice/session.h"
#include "runtime/program.h"

namespace pumice {

struct SessionAccess {
  /// A run that writes only to `into`. Its owners keep the Session's weights and kernels alive too.
  static runtime::Prepared prepare(Session& session, const Inputs& inputs,
                                   const std::map<std::string, Tensor>& into);
};

}  // namespace pumice
