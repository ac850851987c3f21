#include "gil.h"

#include <thread>

namespace pumice {
namespace {

namespace nb = nanobind;

using ThreadId = decltype(PyThread_get_thread_ident());

/// The GIL guards it.
ThreadId main_thread = 0;

void run_signal_handlers() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

/// Python ends a daemon thread that asks for the GIL too late by unwinding its stack, which aborts
/// the process on reaching a destructor. Python 3.14 lets it sleep instead, and so does this.
ReleasedGil::~ReleasedGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

LongCall::LongCall()
    : interruptible_(PyThread_get_thread_ident() == main_thread ? run_signal_handlers : nullptr) {}

void LongCall::find_main_thread() {
  const nb::object thread = nb::module_::import_("threading").attr("main_thread")();
  main_thread = nb::cast<ThreadId>(thread.attr("ident"));
}

}  // namespace pumice
