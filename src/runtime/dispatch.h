// Binding a kernel's arguments.
#pragma once

#include <functional>

#include "device/device.h"
#include "ir/graph.h"

namespace pumice::runtime {

/// Where the arguments of a graph's kernels are.
struct Bindings {
  std::function<device::Span(ir::ValueId)> value;
  device::Span sizes;
  device::Span status;  ///< This node's own word.
  /// Whether other kernels store other parts of a value. If unset, none does.
  std::function<bool(ir::ValueId)> is_shared;
};

/// In the order that kernels::Writer gives them.
device::Dispatch make_dispatch(const ir::Graph& graph, const ir::Node& node,
                               const device::Pipeline& pipeline, const Bindings& bindings);

/// Throws the InputError that stands for a kernel having set its status.
[[noreturn]] void report_bad_index(const ir::Graph& graph, const ir::Node& node);

}  // namespace pumice::runtime
