#include "onnx/idioms.h"

#include <unordered_map>

namespace pumice::onnx {
namespace {

using ops::Operation;

class Producers {
 public:
  explicit Producers(const ops::Model& model) {
    for (const Operation& operation : model.operations) {
      if (operation.domain.empty() && !operation.outputs.empty()) {
        by_output_.emplace(operation.outputs[0], &operation);
      }
    }
  }

  /// The operation that computes the first input of `reader`, if it is of this type.
  const Operation* before(const Operation& reader, std::string_view type) const {
    if (reader.inputs.empty()) return nullptr;
    const auto found = by_output_.find(reader.inputs[0]);
    return found != by_output_.end() && found->second->type == type ? found->second : nullptr;
  }

 private:
  std::unordered_map<std::string, const Operation*> by_output_;
};

/// Spelt out, log(sum(exp(x))) overflows, and its sum rounds away all that is small beside a 1:
/// the very loss of a confident prediction.
void join_log_sum_exp(Operation& log, const Producers& producers) {
  const Operation* sum = producers.before(log, "ReduceSum");
  const Operation* exp = sum != nullptr ? producers.before(*sum, "Exp") : nullptr;
  if (exp == nullptr || exp->inputs.empty()) return;
  log.type = "ReduceLogSumExp";
  log.attributes = sum->attributes;
  log.inputs = sum->inputs;
  log.inputs[0] = exp->inputs[0];
}

}  // namespace

void rewrite_idioms(ops::Model& model) {
  const Producers producers(model);
  for (Operation& operation : model.operations) {
    if (operation.domain.empty() && operation.type == "Log") join_log_sum_exp(operation, producers);
  }
}

}  // namespace pumice::onnx
