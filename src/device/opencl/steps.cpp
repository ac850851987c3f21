#include "device/opencl/steps.h"

#include <array>

#include "device/opencl/pipeline.h"
#include "device/opencl/resources.h"
#include "device/submits.h"

namespace pumice::device::opencl {
namespace {

using Region = std::array<size_t, 3>;

constexpr Region origin = {};
constexpr std::array<cl_uint, 4> zeros = {};

/// A step's own copy of an argument, as OpenCL takes it.
template <class T>
T raw(T value) {
  return value;
}
const size_t* raw(const Region& sizes) { return sizes.data(); }
cl_kernel raw(const std::shared_ptr<_cl_kernel>& kernel) { return kernel.get(); }

/// `args` are those between the queue and the events.
template <class Function, class... Args>
Step enqueue(Function function, const Args&... args) {
  return [=](cl_command_queue queue, cl_event* event) {
    return function(queue, raw(args)..., 0, nullptr, event);
  };
}

Region region_of(const Extents& extents) {
  return {static_cast<size_t>(extents[0]), static_cast<size_t>(extents[1]),
          static_cast<size_t>(extents[2])};
}

bool is_on_host(const Span& span) { return span.buffer->host() != nullptr; }

Step step(const Dispatch& dispatch) {
  const auto& pipeline = static_cast<const OpenclPipeline&>(*dispatch.pipeline);
  const std::shared_ptr<_cl_kernel> kernel = pipeline.bind(dispatch.arguments);
  const auto in_threads = [&](const Grid& groups) {
    return region_of({groups[0] * pipeline.threads, groups[1], 0});
  };
  const auto [first, count] = workgroups_of(dispatch.part, pipeline.grid);
  return enqueue(api().EnqueueNDRangeKernel, kernel, 2, in_threads(first), in_threads(count),
                 in_threads({1, 1}));
}

Step copy_to_image(const Span& from, cl_mem image, const Region& texels) {
  if (is_on_host(from))
    return enqueue(api().EnqueueWriteImage, image, CL_FALSE, origin, texels, 0, 0, from.host());
  return enqueue(api().EnqueueCopyBufferToImage, handle_of(from), image, from.offset, origin,
                 texels);
}

Step copy_from_image(cl_mem image, const Span& to, const Region& texels) {
  if (is_on_host(to))
    return enqueue(api().EnqueueReadImage, image, CL_FALSE, origin, texels, 0, 0, to.host());
  return enqueue(api().EnqueueCopyImageToBuffer, image, handle_of(to), origin, texels, to.offset);
}

Step step(const Copy& copy) {
  const Span& from = copy.from;
  const Span& to = copy.to;
  if (to.image != nullptr) return copy_to_image(from, handle_of(to), region_of(copy.texels));
  if (from.image != nullptr) return copy_from_image(handle_of(from), to, region_of(copy.texels));
  if (is_on_host(from))
    return enqueue(api().EnqueueWriteBuffer, handle_of(to), CL_FALSE, to.offset, from.size,
                   from.host());
  if (is_on_host(to))
    return enqueue(api().EnqueueReadBuffer, handle_of(from), CL_FALSE, from.offset, from.size,
                   to.host());
  return enqueue(api().EnqueueCopyBuffer, handle_of(from), handle_of(to), from.offset, to.offset,
                 from.size);
}

Step step(const Clear& clear) {
  const Span& span = clear.span;
  if (span.image == nullptr) {
    return enqueue(api().EnqueueFillBuffer, handle_of(span), zeros.data(), sizeof(cl_uint),
                   span.offset, span.size);
  }
  return enqueue(api().EnqueueFillImage, handle_of(span), zeros.data(), origin,
                 region_of(static_cast<const OpenclImage&>(*span.image).extents()));
}

}  // namespace

Step step_for(const Command& command) {
  return std::visit([](const auto& one) { return step(one); }, command);
}

}  // namespace pumice::device::opencl
