#include "ops/call.h"
#include "ops/families.h"

namespace pumice::ops {

const Registry& registry() {
  static const Registry all = [] {
    Registry operators;
    add_activations(operators);
    add_arithmetic(operators);
    add_attention(operators);
    add_control_flow(operators);
    add_convolutions(operators);
    add_generators(operators);
    add_indexing(operators);
    add_matrix_products(operators);
    add_normalizations(operators);
    add_ordering(operators);
    add_pooling(operators);
    add_random(operators);
    add_rearrangements(operators);
    add_recurrent(operators);
    add_reductions(operators);
    add_resize(operators);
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
