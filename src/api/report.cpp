#include "pumice/report.h"

#include <nlohmann/json.hpp>

#include "base/lists.h"

namespace pumice {
namespace {

using Json = nlohmann::ordered_json;

Json tensor_json(const TensorInfo& tensor) {
  Json json = {{"id", tensor.id},         {"name", tensor.name},
               {"role", tensor.role},     {"dtype", to_string(tensor.dtype)},
               {"shape", tensor.shape},   {"axes", tensor.axes},
               {"layout", tensor.layout}, {"storage", tensor.storage}};
  if (!tensor.kept_because.empty()) json["kept_because"] = tensor.kept_because;
  return json;
}

Json memory_json(const MemoryUse& use) {
  return {{"tensor", use.tensor},
          {"offset", use.offset},
          {"bytes", use.bytes},
          {"first_level", use.first_level},
          {"last_level", use.last_level}};
}

Json kernel_json(const KernelInfo& kernel) {
  return {{"name", kernel.name},
          {"nodes", kernel.nodes},
          {"variant", kernel.variant},
          {"schedule", kernel.schedule},
          {"level", kernel.level},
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
                     {"kernels", map_each(explanation.kernels, kernel_json)},
                     {"memory", map_each(explanation.memory, memory_json)}};
  // A model's names need not be valid UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pumice
