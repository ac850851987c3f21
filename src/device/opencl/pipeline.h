// A kernel, compiled by the driver or loaded from the disk cache.
#pragma once

#include "device/device.h"
#include "device/opencl/context.h"

namespace pumice::device::opencl {

class OpenclPipeline final : public Pipeline {
 public:
  OpenclPipeline(const Context& context, const kir::Kernel& kernel, const DiskCache& cache);

  /// A kernel object of its own for one dispatch, so that a run sets no arguments.
  Owned<cl_kernel> bind(const std::vector<Argument>& arguments) const;

  int64_t threads;

 private:
  Owned<cl_program> program_;
};

}  // namespace pumice::device::opencl
