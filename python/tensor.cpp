// Tensors on a device.
#include <new>

#include "core.h"

namespace pumice {

void bind_tensors(nb::module_& module) {
  nb::enum_<Storage>(module, "Storage")
      .value("buffer", Storage::buffer)
      .value("texture2d", Storage::texture2d)
      .value("texture3d", Storage::texture3d);
  nb::class_<Quantization>(module, "Quantization")
      .def(nb::init<float, int32_t>())
      .def_ro("scale", &Quantization::scale)
      .def_ro("zero_point", &Quantization::zero_point);
  nb::class_<Tensor>(module, "Tensor")
      .def(
          "__init__",
          [](Tensor* self, const Array& array, const std::string& layout, Storage storage,
             const std::string& device, std::optional<Quantization> quantization) {
            const LongCall call;
            new (self) Tensor(array, {layout, storage, device, quantization});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("dtype", [](const Tensor& tensor) { return to_string(tensor.dtype()); })
      .def("layout", [](const Tensor& tensor) { return to_string(tensor.layout()); })
      .def("storage", &Tensor::storage)
      .def("quantization", &Tensor::quantization)
      .def("device", &Tensor::device)
      .def("shape", &Tensor::shape)
      .def("strides", &Tensor::strides)
      .def("padded_shape", &Tensor::padded_shape)
      .def("padded_strides", &Tensor::padded_strides)
      .def("extents", &Tensor::extents)
      .def("nbytes", &Tensor::nbytes)
      .def("to_array", &Tensor::to_array, WithoutGil())
      .def("assign", &Tensor::assign, WithoutGil())
      .def("resize", &Tensor::resize, WithoutGil())
      .def("reallocate", &Tensor::reallocate, WithoutGil())
      .def("view", [](const Tensor& tensor, const Shape& shape, const std::string& layout) {
        return tensor.view(shape, layout);
      });
}

}  // namespace pumice
