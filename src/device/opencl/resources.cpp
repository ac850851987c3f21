#include "device/opencl/resources.h"

#include "base/error.h"
#include "kir/image.h"

namespace pumice::device::opencl {
namespace {

cl_channel_type channel_type(DType dtype) {
  switch (kir::texel_dtype(dtype)) {
    case DType::f32: return CL_FLOAT;
    case DType::f16: return CL_HALF_FLOAT;
    case DType::i8: return CL_SIGNED_INT8;
    case DType::i16: return CL_SIGNED_INT16;
    case DType::i32: return CL_SIGNED_INT32;
    case DType::u8: return CL_UNSIGNED_INT8;
    case DType::u16: return CL_UNSIGNED_INT16;
    case DType::u32: return CL_UNSIGNED_INT32;
    default: fail<InternalError>("no texel holds {}", dtype);
  }
}

Owned<cl_mem> make_image(const Context& context, const ImageType& type) {
  const cl_image_format format = {CL_RGBA, channel_type(type.dtype)};
  cl_image_desc shape = {};
  shape.image_type =
      type.storage == Storage::texture2d ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE3D;
  shape.image_width = type.extents[0];
  shape.image_height = type.extents[1];
  shape.image_depth = type.extents[2];
  return create("creating an image", api().CreateImage, context.handle(), CL_MEM_READ_WRITE,
                &format, &shape, nullptr);
}

}  // namespace

HostBuffer::HostBuffer(std::shared_ptr<Context> context, int64_t bytes)
    : context_(std::move(context)),
      handle_(create("allocating host memory", api().CreateBuffer, context_->handle(),
                     CL_MEM_ALLOC_HOST_PTR, bytes, nullptr)) {
  cl_int result = CL_SUCCESS;
  host_ = static_cast<std::byte*>(api().EnqueueMapBuffer(context_->queue(), handle_.get(), CL_TRUE,
                                                         CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                         nullptr, nullptr, &result));
  check(result, "mapping host memory");
}

HostBuffer::~HostBuffer() {
  api().EnqueueUnmapMemObject(context_->queue(), handle_.get(), host_, 0, nullptr, nullptr);
  api().Finish(context_->queue());
}

cl_mem DeviceBuffer::handle() const {
  const std::scoped_lock lock(mutex_);
  if (!handle_) {
    handle_ = create(message("allocating {} bytes", bytes_), api().CreateBuffer, context_->handle(),
                     CL_MEM_READ_WRITE, bytes_, nullptr);
  }
  return handle_.get();
}

cl_mem DeviceBuffer::image_at(int64_t offset, const ImageType& type) const {
  const std::scoped_lock lock(mutex_);
  Owned<cl_mem>& image = images_[{offset, type}];
  if (!image) image = make_image(*context_, type);
  return image.get();
}

Needs OpenclImage::needs() const {
  const auto [width, height, depth] = type_.extents;
  const auto texel_bytes = kir::Image::lanes * static_cast<int64_t>(size_of(type_.dtype));
  return {.bytes = width * height * depth * texel_bytes, .is_apart = true};
}

void OpenclImage::bind(const Span& memory) {
  handle_ = static_cast<const DeviceBuffer&>(*memory.buffer).image_at(memory.offset, type_);
}

cl_mem handle_of(const Span& span) {
  if (span.image != nullptr) return static_cast<const OpenclImage&>(*span.image).handle();
  invariant(span.buffer->host() == nullptr, "host memory is used as the device's");
  return static_cast<const DeviceBuffer&>(*span.buffer).handle();
}

}  // namespace pumice::device::opencl
