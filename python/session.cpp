// Sessions, their options and their runs.
#include <nanobind/stl/variant.h>

#include <new>

#include "core.h"

namespace pumice {
namespace {

using Names = std::vector<std::string>;
using Targets = std::map<std::string, Tensor>;

/// Its destructor waits for its runs, which may be waiting for one that needs the GIL to look for
/// signals. When the interpreter ends, nobody is left to want their results.
struct BoundSession : Session {
  explicit BoundSession(Session session) : Session(std::move(session)) {}
  BoundSession(BoundSession&&) = default;
  ~BoundSession() {
    const ReleasedGil released;
    const Interruptible until_exit([] {
      if (Py_IsInitialized() == 0) throw Error("the interpreter is ending");
    });
    const Session last = std::move(static_cast<Session&>(*this));
  }
};

void bind_options(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("model", Precision::model)
      .value("fp16", Precision::fp16);
  nb::enum_<StoragePolicy>(module, "StoragePolicy")
      .value("auto", StoragePolicy::automatic)
      .value("buffer", StoragePolicy::buffer)
      .value("texture", StoragePolicy::texture);
  nb::enum_<Weights>(module, "Weights")
      .value("model", Weights::model)
      .value("int8", Weights::int8)
      .value("int4", Weights::int4);
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("device", &Options::device)
      .def_rw("precision", &Options::precision)
      .def_rw("keep_fp32", &Options::keep_fp32)
      .def_rw("fuse", &Options::fuse)
      .def_rw("dims", &Options::dims)
      .def_rw("storage", &Options::storage)
      .def_rw("layouts", &Options::layouts)
      .def_rw("weights", &Options::weights)
      .def_rw("state", &Options::state)
      .def_rw("state_limit", &Options::state_limit)
      .def_rw("keep_warm", &Options::keep_warm)
      .def_rw("tune", &Options::tune)
      .def_rw("cache_dir", &Options::cache_dir)
      .def_rw("memory_limit", &Options::memory_limit)
      .def_rw("seed", &Options::seed)
      .def_rw("disable", &Options::disable)
      .def_rw("validate", &Options::validate);
}

std::vector<Data> run(BoundSession& session, const Inputs& inputs, Names outputs, Targets into) {
  return session.run(inputs, {std::move(outputs), std::move(into)});
}

Pending run_async(BoundSession& session, const Inputs& inputs, Names outputs, Targets into) {
  return session.run_async(inputs, {std::move(outputs), std::move(into)});
}

}  // namespace

void bind_sessions(nb::module_& module) {
  bind_options(module);
  nb::class_<Pending>(module, "Pending")
      .def("wait", &Pending::wait, WithoutGil())
      .def("done", &Pending::done)
      .def("cancel", &Pending::cancel);
  nb::class_<SizeRange>(module, "SizeRange").def(nb::init<int64_t, int64_t>());
  nb::class_<BoundSession>(module, "Session")
      .def("__init__",
           [](BoundSession* self, const Graph& graph, const Options& options) {
             const LongCall call;
             new (self) BoundSession(Session(graph, options));
           })
      .def("inputs", &Session::inputs)
      .def("outputs", &Session::outputs)
      .def("device", &Session::device)
      .def("run", run, WithoutGil())
      .def("run_async", run_async, WithoutGil())
      .def("reset_state", &Session::reset_state, WithoutGil())
      .def("truncate_state", &Session::truncate_state, WithoutGil())
      .def("clone", [](const BoundSession& session) { return BoundSession(session.clone()); })
      .def("warm_up", &Session::warm_up, WithoutGil())
      .def(
          "explain", [](BoundSession& session) { return to_json(session.explain()); },
          WithoutGil());
}

}  // namespace pumice
