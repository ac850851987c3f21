// The best that a device does, measured with pumice's own kernels on a large copy and product.
#pragma once

#include <optional>

#include "pumice/session.h"

namespace pumice::cli {

class Roofline {
 public:
  /// `options` say which features are hidden.
  Roofline(DeviceInfo device, const Options& options);

  double bytes_per_s() const { return bytes_per_s_; }
  /// Unset unless a kernel was of that kind.
  std::optional<double> matrix_flops_per_s() const { return matrix_flops_per_s_; }
  std::optional<double> fp32_flops_per_s() const { return fp32_flops_per_s_; }

  struct Share {
    /// The least time that its bytes or its arithmetic take, over its time. Caches can lift it
    /// past 1.
    double of_roof = 0;
    bool is_compute_bound = false;
  };
  Share share(const KernelTime& time);

 private:
  double time_s(const Graph& graph, const Array& x) const;
  double measure_bandwidth() const;
  double measure_arithmetic(DType dtype) const;

  DeviceInfo device_;
  Options options_;
  double bytes_per_s_;
  std::optional<double> matrix_flops_per_s_;
  std::optional<double> fp32_flops_per_s_;
};

}  // namespace pumice::cli
