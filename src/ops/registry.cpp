#include "ops/call.h"
#include "ops/families.h"

namespace pumice::ops {

const Registry& registry() {
  static const Registry all = [] {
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
    return operators;
  }();
  return all;
}

}  // namespace pumice::ops
