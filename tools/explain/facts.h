// What the text, the DOT file and the page all say about an Explanation.
#pragma once

#include <string>
#include <vector>

#include "pumice/devices.h"
#include "pumice/report.h"
#include "text.h"

namespace pumice::cli {

/// A tensor that one kernel writes and another reads.
struct Edge {
  size_t from;
  size_t to;
  const TensorInfo* tensor;
};

/// In the order of the kernels that read.
std::vector<Edge> edges_between(const std::vector<KernelInfo>& kernels);

/// The layout, and the storage unless that is a buffer.
std::string describe_format(const TensorInfo& tensor);

/// Such as "float16[1, 64, 56, 56] NHWC".
std::string describe_tensor(const TensorInfo& tensor);

/// A name and a value in each row.
std::vector<Row> summary_of(const DeviceInfo& device, const Explanation& explanation);

/// A light colour for a kernel's variant, as #rrggbb.
std::string colour_of(const KernelInfo& kernel);

}  // namespace pumice::cli
