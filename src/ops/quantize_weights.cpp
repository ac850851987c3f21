#include "ops/quantize_weights.h"

#include <cstring>
#include <tuple>
#include <utility>

#include "base/dtype.h"
#include "base/text.h"
#include "ops/block_codes.h"

namespace pumice::ops {
namespace {

/// A smaller matrix saves nothing worth its error.
constexpr int64_t min_matrix_size = 8192;
/// Smaller tables are mostly of positions and of rotary angles, which bear rounding badly.
constexpr int64_t min_table_rows = 4096;
constexpr int64_t min_table_width = 256;

/// An initializer, as an operation sees it.
struct Matrix {
  Array array;
  bool is_transposed = false;

  int64_t dim(int axis) const { return array.shape()[is_transposed ? 1 - axis : axis]; }
  const std::byte* at(int64_t row, int64_t column) const {
    if (is_transposed) std::swap(row, column);
    return array.data() + (row * array.shape()[1] + column) * size_of(array.dtype());
  }
  Matrix transposed() const { return {array, !is_transposed}; }
};

using Matrices = std::map<std::string, Matrix>;

/// By their elements, because some exporters store a tied matrix a second time, transposed.
bool are_equal(const Matrix& a, const Matrix& b) {
  if (a.array.dtype() != b.array.dtype() || a.dim(0) != b.dim(0) || a.dim(1) != b.dim(1))
    return false;
  if (a.array.data() == b.array.data() && a.at(1, 0) == b.at(1, 0)) return true;
  const size_t width = size_of(a.array.dtype());
  for (int64_t row = 0; row < a.dim(0); ++row) {
    for (int64_t column = 0; column < a.dim(1); ++column) {
      if (std::memcmp(a.at(row, column), b.at(row, column), width) != 0) return false;
    }
  }
  return true;
}

template <class T>
T attribute_or(const Operation& operation, std::string_view name, const T& fallback) {
  const auto found = operation.attributes.find(name);
  const T* value = found == operation.attributes.end() ? nullptr : std::get_if<T>(&found->second);
  return value != nullptr ? *value : fallback;
}

bool looks_up_rows(const Operation& operation, size_t input) {
  const std::string type = qualified_type(operation);
  if (type == "com.microsoft::EmbedLayerNormalization") return input == 2;
  return type == "Gather" && input == 0 && attribute_or<int64_t>(operation, "axis", 0) == 0;
}

/// The axis that blocks should run along, if that input is a weight: the one that is summed over.
std::optional<int> block_axis(const Operation& operation, size_t input, const Matrix& matrix) {
  if (matrix.array.size() < min_matrix_size || matrix.dim(0) == 1 || matrix.dim(1) == 1)
    return std::nullopt;
  const std::string type = qualified_type(operation);
  if (type == "MatMul" || type == "Gemm" || type == "com.microsoft::FusedMatMul") {
    if (input > 1) return std::nullopt;
    const bool is_transposed =
        attribute_or<int64_t>(operation, input == 0 ? "transA" : "transB", 0) != 0;
    return (input == 0) != is_transposed ? 1 : 0;
  }
  if (input == 1 && (type == "com.microsoft::Attention" || type == "com.microsoft::GemmFastGelu"))
    return 0;
  const bool is_large = matrix.dim(0) >= min_table_rows && matrix.dim(1) >= min_table_width;
  return looks_up_rows(operation, input) && is_large ? std::optional(1) : std::nullopt;
}

/// Notes the output of an operation that only passes a matrix on.
void follow_view(const Operation& operation, Matrices& matrices) {
  const std::string type = qualified_type(operation);
  if ((type != "Identity" && type != "Transpose") || operation.inputs.size() != 1) return;
  const auto found = matrices.find(operation.inputs[0]);
  if (found == matrices.end()) return;
  const std::vector<int64_t> swap = {1, 0};
  if (type == "Identity") {
    matrices.emplace(operation.outputs[0], found->second);
  } else if (attribute_or(operation, "perm", swap) == swap) {
    matrices.emplace(operation.outputs[0], found->second.transposed());
  }
}

class Quantizer {
 public:
  Quantizer(DType dtype, const std::set<std::string>& spared) : dtype_(dtype), spared_(spared) {}

  Model run(const Model& source) && {
    Model model = rewritten(source, {});
    model.initializers.merge(constants_);
    // Their readers no longer read them, so a value given for one would be ignored.
    std::erase_if(model.overridable,
                  [&](const Port& port) { return is_quantized(model.initializers.at(port.name)); });
    return model;
  }

 private:
  struct Entry {
    Array array;
    int axis;
    std::string name;  ///< Empty if it cannot be quantized.
    bool is_centred = false;
  };

  bool is_quantized(const Array& array) const { return replaced_.contains(array.data()); }

  Model rewritten(Model model, Matrices matrices) {
    for (const Port& input : model.inputs) matrices.erase(input.name);
    for (const auto& [name, array] : model.initializers) {
      matrices.erase(name);
      const bool is_matrix =
          array.shape().size() == 2 && is_float(array.dtype()) && array.dtype() != DType::f64;
      if (is_matrix) matrices.emplace(name, Matrix{array});
    }
    for (Operation& operation : std::exchange(model.operations, {})) {
      for (auto& [name, attribute] : operation.attributes) {
        auto* body = std::get_if<std::shared_ptr<const Model>>(&attribute);
        if (body != nullptr) *body = std::make_shared<const Model>(rewritten(**body, matrices));
      }
      if (!spared_.contains(operation.name)) replace_weights(operation, matrices, model);
      for (const std::string& name : operation.outputs) matrices.erase(name);
      follow_view(operation, matrices);
      model.operations.push_back(std::move(operation));
    }
    return model;
  }

  /// Each reader dequantizes for itself, so that no floats have to cross between segments.
  void replace_weights(Operation& reader, const Matrices& matrices, Model& model) {
    for (size_t input = 0; input < reader.inputs.size(); ++input) {
      const auto found = matrices.find(reader.inputs[input]);
      if (found == matrices.end()) continue;
      const std::optional<int> axis = block_axis(reader, input, found->second);
      if (!axis) continue;
      const auto [entry, is_transposed] =
          entry_for(found->second, *axis, looks_up_rows(reader, input));
      if (entry.name.empty()) continue;

      replaced_.insert(found->second.array.data());
      const auto append = [&](Operation operation) {
        operation.name = reader.name;
        operation.outputs = {reader.inputs[input] = message("\nweight {}", uses_++)};
        model.operations.push_back(std::move(operation));
      };
      append(dequantization(entry));
      if (entry.is_centred)
        append({.type = "Add", .inputs = {reader.inputs[input], entry.name + " means"}});
      if (is_transposed) append({.type = "Transpose", .inputs = {reader.inputs[input]}});
    }
  }

  static Operation dequantization(const Entry& entry) {
    return {.type = "DequantizeLinear",
            .inputs = {entry.name + " codes", entry.name + " scales"},
            .attributes = {{"axis", int64_t{entry.axis}},
                           {"block_size", BlockCodes::block},
                           {"output_dtype", onnx_code_of(entry.array.dtype())}}};
  }

  /// The entry that holds `matrix` in blocks along `axis`, and whether it holds it transposed.
  std::pair<Entry, bool> entry_for(const Matrix& matrix, int axis, bool is_table) {
    for (const Entry& entry : entries_) {
      const bool is_transposed = entry.axis != axis;
      if (are_equal({entry.array, is_transposed}, matrix)) return {entry, is_transposed};
    }
    Entry entry = {matrix.array, matrix.is_transposed ? 1 - axis : axis, ""};
    // What all of a table's rows share would take up the few codes that there are. Without this,
    // 4 bits raise GPT-2's perplexity from 35 to 1,291.
    entry.is_centred = is_table && dtype_ == DType::i4 && entry.axis == 1;
    Array rest = entry.array;
    Array means;
    if (entry.is_centred) std::tie(rest, means) = centre_columns(entry.array);
    if (const auto quantized = quantize_in_blocks(rest, entry.axis, dtype_)) {
      entry.name = message("\nmatrix {}", entries_.size());
      constants_.emplace(entry.name + " codes", quantized->codes);
      constants_.emplace(entry.name + " scales", quantized->scales);
      if (entry.is_centred) constants_.emplace(entry.name + " means", means);
    }
    return {entries_.emplace_back(entry), matrix.is_transposed};
  }

  DType dtype_;
  const std::set<std::string>& spared_;
  std::vector<Entry> entries_;
  std::map<std::string, Array> constants_;
  std::set<const std::byte*> replaced_;
  int64_t uses_ = 0;
};

}  // namespace

Model quantize_weights(const Model& model, DType dtype, const std::set<std::string>& spared) {
  return Quantizer(dtype, spared).run(model);
}

}  // namespace pumice::ops
