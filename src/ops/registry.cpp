#include "ops/call.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

/// The operators that only move, test, convert or dequantize their elements.
constexpr std::string_view take_narrow_types =
    " Cast CastLike Concat DequantizeLinear Expand Flatten Gather Identity If IsInf IsNaN Loop "
    "Optional OptionalGetElement OptionalHasElement Pad QuantizeLinear Reshape Scan Shape Size "
    "Slice Split Squeeze TensorScatter Tile Transpose Unsqueeze Where "
    "com.microsoft::DequantizeLinear com.microsoft::GatherBlockQuantized "
    "com.microsoft::QuantizeLinear ";

Lowering refusing_narrow_types(Lowering lowering) {
  return [lowering = std::move(lowering)](Builder& b, const Call& call) {
    for (size_t i = 0; i < call.input_count(); ++i) {
      if (!call.has_input(i)) continue;
      const DType dtype = call.input(i).dtype();
      require<UnsupportedError>(!is_narrow(dtype), "input {} is {}, which must be cast first", i,
                                dtype);
    }
    return lowering(b, call);
  };
}

}  // namespace

const Registry& registry() {
  // Never destroyed: another thread may be reading a model when the process exits.
  static const Registry& all = *new Registry([] {
    Registry operators;
    add_activations(operators);
    add_arithmetic(operators);
    add_attention(operators);
    add_bits(operators);
    add_block_formats(operators);
    add_control_flow(operators);
    add_convolutions(operators);
    add_einsum(operators);
    add_generators(operators);
    add_indexing(operators);
    add_losses(operators);
    add_matrix_products(operators);
    add_ms_attention(operators);
    add_ms_block_weights(operators);
    add_ms_layers(operators);
    add_ms_qlinear(operators);
    add_ngrams(operators);
    add_normalizations(operators);
    add_ordering(operators);
    add_pooling(operators);
    add_quantization(operators);
    add_random(operators);
    add_rearrangements(operators);
    add_recurrent(operators);
    add_reductions(operators);
    add_regions(operators);
    add_resize(operators);
    add_sampling(operators);
    add_scatter(operators);
    add_selection(operators);
    add_sequences(operators);
    add_signal(operators);
    add_views(operators);
    for (auto& [name, entry] : operators) {
      if (take_narrow_types.find(" " + name + " ") != std::string_view::npos) continue;
      entry.lowering = refusing_narrow_types(std::move(entry.lowering));
    }
    return operators;
  }());
  return all;
}

const Lowering& lowering_of(std::string_view type) {
  return registry().at(std::string(type)).lowering;
}

}  // namespace pumice::ops
