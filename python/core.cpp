// pumice._core: the public C++ API as it is. The modules in pumice/ make it pleasant to use.
#include "core.h"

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
      .def_ro("vulkan_problem", &DeviceList::vulkan_problem);
  module.def("devices", devices, WithoutGil());
}

}  // namespace
}  // namespace pumice

NB_MODULE(_core, module) {
  // A Session may rightly outlive the interpreter, in a daemon thread or a traceback.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(pumice::translate_error);
  pumice::LongCall::find_main_thread();
  module.attr("version") = PUMICE_VERSION;
  pumice::bind_arrays(module);
  pumice::bind_graphs(module);
  pumice::bind_metadata(module);
  pumice::bind_devices(module);
  pumice::bind_tensors(module);
  pumice::bind_sessions(module);
}
