#include "pumice/tensor.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "api/devices.h"
#include "api/tensor_access.h"
#include "base/error.h"
#include "base/lists.h"
#include "ir/notation.h"
#include "ir/texture.h"

namespace pumice {
namespace {

using runtime::Backing;
using runtime::Turn;

constexpr size_t max_rank = 16;

void require_valid(const Quantization& quantization, DType dtype) {
  require<InputError>(dtype == DType::i8 || dtype == DType::u8,
                      "only int8 and uint8 take a scale and a zero point, not {}", dtype);
  require<InputError>(std::isfinite(quantization.scale) && quantization.scale > 0,
                      "a scale must be positive, not {}", quantization.scale);
  const int64_t zero = quantization.zero_point;
  require<InputError>(lowest(dtype).integer() <= zero && zero <= highest(dtype).integer(),
                      "the zero point {} is not a value of {}", zero, dtype);
}

/// With no names, so that it goes with any model's.
Layout channels_packed(size_t rank) {
  if (rank == 0) return {};
  const size_t before = ir::onnx_axis_names(static_cast<int>(rank)).empty() ? rank : 2;
  return std::string(before, '*') + "[p=4]" + std::string(rank - before, '*');
}

ir::Layout memory_layout(const TensorData& data) {
  return ir::declared_type(data.dtype, ir::to_syms(data.shape), data.layout).layout;
}

void require_valid_shape(const TensorData& data) {
  require<InputError>(data.shape.size() <= max_rank, "rank {} exceeds the limit of {}",
                      data.shape.size(), max_rank);
  // An array of that shape says what is wrong with it. This one never reads its address.
  Array::view(data.dtype, data.shape, &data);
  memory_layout(data);
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// Its contents are unspecified.
TensorData allocated(TensorData data, const std::optional<runtime::OpenDevice>& device) {
  if (!data.fits_in_image(device ? device->target.limits : Limits()))
    data.storage = Storage::buffer;
  data.backing = std::make_shared<Backing>(device, data.tenant());
  return data;
}

Tensor allocated(DType dtype, const Shape& shape, const TensorOptions& options) {
  // Hiding matrices spares their probe.
  return TensorAccess::wrap(
      allocated(TensorData::describe(dtype, shape, options),
                open_device({.device = options.device, .disable = {"coopmat"}})));
}

/// A tensor after all that was asked of it before, and before all that is asked later. Even reading
/// excludes other readers: a copy changes an image's layout for a while.
struct Held {
  explicit Held(const Tensor& tensor)
      : data(TensorAccess::get(tensor)), turn(data.backing->usage()) {
    data = TensorAccess::get(tensor);
  }

  TensorData data;
  Turn turn;
};

}  // namespace

TensorData TensorData::describe(DType dtype, const Shape& shape, const TensorOptions& options) {
  TensorData data = {dtype, shape, options.layout, options.storage, options.quantization};
  if (data.quantization) require_valid(*data.quantization, dtype);
  require_valid_shape(data);
  if (data.storage == Storage::buffer) return data;
  if (data.layout.is_any()) data.layout = channels_packed(shape.size());
  require<LayoutError>(shape.empty() || ir::has_texels(memory_layout(data)),
                       "a texel holds four elements, so a texture needs a layout with a pack of "
                       "four, such as NC[p=4]HW, and not {}",
                       data.layout);
  return data;
}

runtime::Operand TensorData::operand(std::span<const int> axes) const {
  runtime::Operand result = {dtype, shape, {}, backing};
  if (layout.is_any() && std::ranges::is_sorted(axes)) return result;
  for (size_t i = 0; i < axes.size(); ++i) result.shape[axes[i]] = shape[i];
  std::vector<ir::Layout::Digit> digits = memory_layout(*this).digits();
  for (ir::Layout::Digit& digit : digits) digit.axis = axes[digit.axis];
  result.encoding = runtime::Encoding::of({ir::Layout(std::move(digits)), storage});
  return result;
}

runtime::Operand TensorData::operand() const {
  return operand(sequence(0, static_cast<int>(shape.size())));
}

bool TensorData::fits_in_image(const Limits& limits) const {
  if (storage == Storage::buffer || shape.empty() || !ir::fits_in_texel(dtype)) return false;
  const int64_t most = storage == Storage::texture2d ? limits.image_2d : limits.image_3d;
  return std::ranges::max(tenant().image.value().extents) <= most;
}

TensorData TensorData::resized(const Shape& other) const {
  TensorData result = *this;
  result.shape = other;
  require_valid_shape(result);
  const runtime::Tenant wanted = result.tenant();
  const runtime::Tenant& held = backing->capacity();
  if (backing->can_hold(wanted)) return result;
  if (wanted.image && held.image) {
    fail<InputError>("the shape {} needs {} texels, but the tensor's image has {}", other,
                     wanted.image->extents, held.image->extents);
  }
  fail<InputError>("the shape {} needs {} bytes, but the tensor's buffer has {}", other,
                   wanted.bytes, held.bytes);
}

struct Tensor::State {
  explicit State(TensorData initial) : data(std::move(initial)) {}

  std::mutex mutex;
  TensorData data;
};

Tensor TensorAccess::wrap(TensorData data) {
  return Tensor(std::make_shared<Tensor::State>(std::move(data)));
}

TensorData TensorAccess::get(const Tensor& tensor) {
  const std::scoped_lock lock(tensor.state_->mutex);
  return tensor.state_->data;
}

void TensorAccess::set(const Tensor& tensor, TensorData data) {
  const std::scoped_lock lock(tensor.state_->mutex);
  tensor.state_->data = std::move(data);
}

std::string id_of(const std::optional<runtime::OpenDevice>& device) {
  return device ? device->info.id : runtime::reference_device_info().id;
}

Tensor::Tensor(const Array& array, const TensorOptions& options) {
  const AtWork making;
  *this = allocated(array.dtype(), array.shape(), options);
  // Nothing is copied for no elements, but an image must be written before it is used.
  if (array.size() == 0) state_->data.backing->clear();
  assign(array);
}

Tensor::Tensor(DType dtype, const Shape& shape, const TensorOptions& options) {
  const AtWork making;
  *this = allocated(dtype, shape, options);
  state_->data.backing->clear();
}

DType Tensor::dtype() const { return TensorAccess::get(*this).dtype; }
Layout Tensor::layout() const { return TensorAccess::get(*this).layout; }
Storage Tensor::storage() const { return TensorAccess::get(*this).storage; }
std::optional<Quantization> Tensor::quantization() const {
  return TensorAccess::get(*this).quantization;
}
std::string Tensor::device() const { return id_of(TensorAccess::get(*this).backing->device()); }

Shape Tensor::shape() const { return TensorAccess::get(*this).shape; }
Shape Tensor::strides() const { return dense_strides(shape()); }
Shape Tensor::padded_strides() const { return dense_strides(padded_shape()); }
size_t Tensor::nbytes() const { return TensorAccess::get(*this).tenant().bytes; }

Shape Tensor::padded_shape() const {
  const TensorData data = TensorAccess::get(*this);
  return ir::capacity_of(memory_layout(data).padded(ir::to_syms(data.shape)));
}

Shape Tensor::extents() const {
  const std::optional<device::ImageType> image = TensorAccess::get(*this).tenant().image;
  return image ? Shape(image->extents.begin(), image->extents.end()) : Shape();
}

Array Tensor::to_array() const {
  const Held held(*this);
  return held.data.operand().to_array();
}

void Tensor::assign(const Array& array) {
  const Held held(*this);
  const TensorData& data = held.data;
  require<InputError>(array.dtype() == data.dtype && array.shape() == data.shape,
                      "the tensor is {}{}, so it cannot take {}{}", data.dtype, data.shape,
                      array.dtype(), array.shape());
  data.operand().assign(array);
}

void Tensor::resize(const Shape& shape) {
  const Held held(*this);
  TensorAccess::set(*this, held.data.resized(shape));
}

void Tensor::reallocate(const Shape& shape) {
  const Held held(*this);
  TensorData data = held.data;
  data.shape = shape;
  require_valid_shape(data);
  data = allocated(data, held.data.backing->device());
  data.backing->clear();
  data.backing->succeed(*held.data.backing);
  TensorAccess::set(*this, std::move(data));
}

Tensor Tensor::view(const Shape& shape, const Layout& layout) const {
  TensorData data = TensorAccess::get(*this);
  require<InputError>(data.storage == Storage::buffer, "only a buffer has views, not a {}",
                      data.storage);
  data.layout = layout;
  return TensorAccess::wrap(data.resized(shape));
}

}  // namespace pumice
