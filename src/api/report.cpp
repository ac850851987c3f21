#include "pumice/report.h"

#include <nlohmann/json.hpp>

#include "base/lists.h"

namespace pumice {
namespace {

using Json = nlohmann::ordered_json;

Json tensor_json(const TensorInfo& tensor) {
  return {{"dtype", to_string(tensor.dtype)},
          {"shape", tensor.shape},
          {"layout", tensor.layout},
          {"storage", tensor.storage}};
}

Json kernel_json(const KernelInfo& kernel) {
  return {{"name", kernel.name},
          {"nodes", kernel.nodes},
          {"variant", kernel.variant},
          {"schedule", kernel.schedule},
          {"inputs", map_each(kernel.inputs, tensor_json)},
          {"outputs", map_each(kernel.outputs, tensor_json)}};
}

}  // namespace

std::string to_json(const Explanation& explanation) {
  const Json json = {{"dispatches", explanation.dispatches},
                     {"barriers", explanation.barriers},
                     {"pipelines", explanation.pipelines},
                     {"relayouts", explanation.relayouts},
                     {"host_nodes", explanation.host_nodes},
                     {"weight_bytes", explanation.weight_bytes},
                     {"activation_bytes", explanation.activation_bytes},
                     {"live_bytes", explanation.live_bytes},
                     {"kernels", map_each(explanation.kernels, kernel_json)}};
  // A model's names need not be valid UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pumice
