// Calls into pumice that let other Python threads run.
#pragma once

#include <nanobind/nanobind.h>

#include "pumice/interruptible.h"

namespace pumice {

/// As nanobind's gil_scoped_release, but safe in a daemon thread when the interpreter ends.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* thread_;
};

/// Releases the GIL. On the main thread it also runs Python's signal handlers now and then, so that
/// Ctrl-C ends the call.
class LongCall {
 public:
  LongCall();

  /// Once, with the GIL.
  static void find_main_thread();

 private:
  Interruptible interruptible_;
  ReleasedGil released_;
};

}  // namespace pumice
