#include "explain/facts.h"

#include <map>

namespace pumice::cli {

std::vector<Edge> edges_between(const std::vector<KernelInfo>& kernels) {
  // The pieces of a concatenation have a writer each.
  std::map<int64_t, std::vector<size_t>> writers;
  std::vector<Edge> edges;
  for (size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    for (const TensorInfo& input : kernels[kernel].inputs) {
      for (const size_t writer : writers[input.id]) edges.push_back({writer, kernel, &input});
    }
    for (const TensorInfo& output : kernels[kernel].outputs) writers[output.id].push_back(kernel);
  }
  return edges;
}

std::string describe_format(const TensorInfo& tensor) {
  return tensor.storage == "buffer" ? tensor.layout : tensor.layout + " " + tensor.storage;
}

std::string describe_tensor(const TensorInfo& tensor) {
  return describe_type(tensor.dtype, tensor.shape) + " " + describe_format(tensor);
}

std::vector<Row> summary_of(const DeviceInfo& device, const Explanation& explanation) {
  return {{"device", device.name},
          {"dispatches", std::to_string(explanation.dispatches)},
          {"barriers", std::to_string(explanation.barriers)},
          {"pipelines", std::to_string(explanation.pipelines)},
          {"relayouts", std::to_string(explanation.relayouts)},
          {"host nodes", explanation.host_nodes.empty() ? "none" : abridge(explanation.host_nodes)},
          {"weights", describe_bytes(explanation.weight_bytes)},
          {"activations", describe_bytes(explanation.activation_bytes)},
          {"live at once", describe_bytes(explanation.live_bytes)}};
}

std::string colour_of(const KernelInfo& kernel) {
  if (kernel.name.starts_with("attention")) return "#e6d7f5";
  if (kernel.name.starts_with("contract")) return "#cfe3f7";
  return kernel.name.starts_with("reduce") ? "#fbe2bf" : "#d7eed6";
}

}  // namespace pumice::cli
