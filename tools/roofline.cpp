#include "roofline.h"

#include <algorithm>

#include "timing.h"

namespace pumice::cli {
namespace {

/// The side of a square that is large enough to outgrow the device's caches, and still quick.
int64_t side_for(const DeviceInfo& device) {
  if (device.kind == "discrete") return 4096;
  return is_gpu(device) ? 2048 : 256;
}

}  // namespace

Roofline::Roofline(DeviceInfo device, const Options& options)
    : device_(std::move(device)),
      options_{.device = device_.id, .cache_dir = options.cache_dir, .disable = options.disable},
      bytes_per_s_(measure_bandwidth()) {}

Roofline::Share Roofline::share(const KernelTime& time) {
  double compute_s = 0;
  if (time.flops > 0) {
    const bool uses_matrices = time.kernel.variant.starts_with("coopmat");
    std::optional<double>& roof = uses_matrices ? matrix_flops_per_s_ : fp32_flops_per_s_;
    if (!roof) roof = measure_arithmetic(uses_matrices ? DType::f16 : DType::f32);
    compute_s = time.flops / *roof;
  }
  const double memory_s = time.bytes / bytes_per_s_;
  return {time.ms > 0 ? 1e3 * std::max(compute_s, memory_s) / time.ms : 0, compute_s > memory_s};
}

double Roofline::time_s(const Graph& graph, const Array& x) const {
  Session session(graph, options_);
  session.run({{"x", x}});
  warm_up_on_device(session);
  return session.time_on_device(9).gpu_ms / 1e3;
}

double Roofline::measure_bandwidth() const {
  const int64_t side = side_for(device_);
  const Array x(DType::f32, {2 * side * side});
  Graph graph;
  graph.output("y", graph.op("Neg", {graph.input("x", {x.dtype(), {x.size()}})}));
  return 2 * static_cast<double>(x.nbytes()) / time_s(graph, x);
}

double Roofline::measure_arithmetic(DType dtype) const {
  const int64_t side = side_for(device_);
  const Array x(dtype, {side, side});
  Graph graph;
  graph.output("y",
               graph.op("MatMul", {graph.input("x", {dtype, {side, side}}), graph.constant(x)}));
  return 2 * static_cast<double>(side * side * side) / time_s(graph, x);
}

}  // namespace pumice::cli
