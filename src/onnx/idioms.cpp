#include "onnx/idioms.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "onnx/wiring.h"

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

/// PyTorch exports atan2(y, x) as atan(y / x), corrected where x < 0 by whether y > 0. That gives
/// NaN at the origin, where atan2 gives 0. A spectrum's empty bins are there, unless rounding
/// errors happen to move them, and one NaN among their phases silences a whole vocoder.
void mark_slopes_of_angles(ops::Model& model) {
  if (std::ranges::count(model.operations, "Atan", &Operation::type) == 0) return;
  std::set<std::pair<std::string_view, std::string_view>> uses;  // of a first input, by type
  std::unordered_set<std::string> read_otherwise;                // than by an Atan
  for (const Port& output : model.outputs) read_otherwise.insert(output.name);
  for (const Operation& operation : model.operations) {
    const std::string& type = operation.type;
    if ((type == "Atan" || type == "Less" || type == "Greater") && operation.domain.empty() &&
        !operation.inputs.empty())
      uses.emplace(type, operation.inputs[0]);
    if (type == "Atan") continue;
    for (const std::string& name : names_read_by(operation)) read_otherwise.insert(name);
  }
  for (Operation& div : model.operations) {
    if (div.type == "Div" && div.inputs.size() == 2 && !div.outputs.empty() &&
        uses.contains({"Atan", div.outputs[0]}) && !read_otherwise.contains(div.outputs[0]) &&
        uses.contains({"Greater", div.inputs[0]}) && uses.contains({"Less", div.inputs[1]})) {
      div.attributes.emplace("is_slope", int64_t{1});
    }
  }
}

bool casts_to_float(const Operation& operation) {
  const auto to = operation.attributes.find("to");
  if (operation.type != "Cast" || to == operation.attributes.end()) return false;
  const auto* code = std::get_if<int64_t>(&to->second);
  return code != nullptr &&
         (*code == ops::onnx_code_of(DType::f32) || *code == ops::onnx_code_of(DType::f16));
}

/// Dynamic quantization casts each integer product to float at once, so it may be summed in floats.
void mark_sums_that_become_floats(ops::Model& model) {
  std::unordered_set<std::string> exact;
  for (const Port& output : model.outputs) exact.insert(output.name);
  for (const Operation& operation : model.operations) {
    if (casts_to_float(operation)) continue;
    for (const std::string& name : names_read_by(operation)) exact.insert(name);
  }
  for (Operation& operation : model.operations) {
    const bool is_product = operation.type == "MatMulInteger" || operation.type == "ConvInteger";
    if (is_product && !exact.contains(operation.outputs[0])) {
      operation.attributes.emplace("becomes_float", int64_t{1});
    }
  }
}

}  // namespace

void rewrite_idioms(ops::Model& model) {
  mark_sums_that_become_floats(model);
  mark_slopes_of_angles(model);
  const Producers producers(model);
  for (Operation& operation : model.operations) {
    if (operation.domain.empty() && operation.type == "Log") join_log_sum_exp(operation, producers);
  }
}

}  // namespace pumice::onnx
