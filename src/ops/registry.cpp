#include "ops/call.h"
#include "ops/families.h"

namespace pumice::ops {

const Registry& registry() {
  static const Registry all = [] {
    Registry operators;
    add_activations(operators);
    add_arithmetic(operators);
    add_convolutions(operators);
    add_generators(operators);
    add_indexing(operators);
    add_matrix_products(operators);
    add_normalizations(operators);
    add_pooling(operators);
    add_reductions(operators);
    add_views(operators);
    return operators;
  }();
  return all;
}

}  // namespace pumice::ops
