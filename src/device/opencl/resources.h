// Buffers and images.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "device/device.h"
#include "device/opencl/context.h"

namespace pumice::device::opencl {

/// Memory for copies to start or end in. It is mapped for life and only ever used through its
/// address, which drivers know to be pinned.
class HostBuffer final : public Buffer {
 public:
  HostBuffer(std::shared_ptr<Context> context, int64_t bytes);
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer() override;

  std::byte* host() const override { return host_; }

 private:
  std::shared_ptr<Context> context_;
  Owned<cl_mem> handle_;
  std::byte* host_ = nullptr;
};

/// OpenCL cannot put an image into a buffer's bytes. So a buffer owns the images that are bound to
/// it, beside its own memory, and makes each only when it is first asked for.
class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(std::shared_ptr<Context> context, int64_t bytes)
      : context_(std::move(context)), bytes_(bytes) {}

  std::byte* host() const override { return nullptr; }
  cl_mem handle() const;
  /// Images of one type at one offset are never alive together, so they are the same one.
  cl_mem image_at(int64_t offset, const ImageType& type) const;

 private:
  std::shared_ptr<Context> context_;
  int64_t bytes_;
  mutable std::mutex mutex_;
  mutable Owned<cl_mem> handle_;
  mutable std::map<std::pair<int64_t, ImageType>, Owned<cl_mem>> images_;
};

class OpenclImage final : public Image {
 public:
  explicit OpenclImage(const ImageType& type) : type_(type) {}

  Needs needs() const override;
  void bind(const Span& memory) override;
  cl_mem handle() const { return handle_; }
  const Extents& extents() const { return type_.extents; }

 private:
  ImageType type_;
  cl_mem handle_ = nullptr;
};

/// The span's image if it has one, and else its buffer, which must be on the device.
cl_mem handle_of(const Span& span);

}  // namespace pumice::device::opencl
