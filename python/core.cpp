// pumice._core: the public C++ API as it is. The modules in pumice/ make it pleasant to use.
#include "core.h"

#include <cstring>
#include <new>

namespace pumice {

nb::str text(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

namespace {

void set_error(const char* type, std::string_view message) {
  PyErr_SetObject(nb::module_::import_("pumice._errors").attr(type).ptr(), text(message).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ModelError& error) {
    set_error("ModelError", error.what());
  } catch (const UnsupportedError& error) {
    set_error("UnsupportedError", error.what());
  } catch (const LayoutError& error) {
    set_error("LayoutError", error.what());
  } catch (const InputError& error) {
    set_error("InputError", error.what());
  } catch (const DeviceError& error) {
    set_error("DeviceError", error.what());
  } catch (const OutOfMemoryError& error) {
    set_error("OutOfMemoryError", error.what());
  } catch (const Error& error) {
    set_error("Error", error.what());
  } catch (const std::bad_alloc&) {
    set_error("OutOfMemoryError", "out of host memory");
  }
}

using WritableBytes = nb::ndarray<nb::numpy, uint8_t, nb::ndim<1>>;

Array view_of(const std::string& dtype, const Shape& shape, const Bytes& bytes) {
  Array array =
      Array::view(parse_dtype(dtype), shape, bytes.data(), std::make_shared<Bytes>(bytes));
  if (array.nbytes() != bytes.size()) throw InputError("an array's bytes do not fill its shape");
  return array;
}

/// The array's own memory, which the result keeps alive.
WritableBytes bytes_of(Array& array) {
  static uint8_t nothing = 0;
  void* data = array.nbytes() > 0 ? static_cast<void*>(array.mutable_data()) : &nothing;
  return {data, {array.nbytes()}, nb::find(array)};
}

Array copy_of(const Array& array) {
  Array copy(array.dtype(), array.shape());
  if (array.nbytes() > 0) std::memcpy(copy.mutable_data(), array.data(), array.nbytes());
  return copy;
}

std::vector<Array> run(Session& session, const Feeds& feeds) {
  std::vector<Array> outputs = session.run(feeds);
  // The reference may hand back an input or a weight itself, and Python's arrays can be changed.
  if (session.device().kind == "reference") {
    for (Array& output : outputs) output = copy_of(output);
  }
  return outputs;
}

void bind_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_static("view", view_of)
      .def_prop_ro("dtype", [](const Array& array) { return to_string(array.dtype()); })
      .def_prop_ro("shape", &Array::shape)
      .def("bytes", bytes_of);
}

void bind_devices(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("id", &DeviceInfo::id)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("kind", &DeviceInfo::kind)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
      .def_ro("features", &DeviceInfo::features);
  nb::class_<DeviceList>(module, "DeviceList")
      .def_ro("devices", &DeviceList::devices)
      .def_ro("problem", &DeviceList::problem);
  module.def("devices", devices, WithoutGil());
}

void bind_sessions(nb::module_& module) {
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
      .def_rw("seed", &Options::seed)
      .def_rw("disable", &Options::disable)
      .def_rw("validate", &Options::validate);
  nb::class_<SizeRange>(module, "SizeRange").def(nb::init<int64_t, int64_t>());
  nb::class_<Session>(module, "Session")
      .def("__init__",
           [](Session* self, const Graph& graph, const Options& options) {
             const nb::gil_scoped_release release;
             new (self) Session(graph, options);
           })
      .def("inputs", &Session::inputs)
      .def("outputs", &Session::outputs)
      .def("device", &Session::device)
      .def("run", run, WithoutGil())
      .def("warm_up", &Session::warm_up, WithoutGil())
      .def(
          "explain", [](Session& session) { return to_json(session.explain()); }, WithoutGil());
}

}  // namespace
}  // namespace pumice

NB_MODULE(_core, module) {
  // A Session may rightly outlive the interpreter, in a daemon thread or a traceback.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(pumice::translate_error);
  module.attr("version") = PUMICE_VERSION;
  pumice::bind_arrays(module);
  pumice::bind_graphs(module);
  pumice::bind_devices(module);
  pumice::bind_sessions(module);
}
