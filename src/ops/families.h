// The families of operators. Each is one file in families/, and adds its members to the registry.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

void add_activations(Registry& operators);
void add_arithmetic(Registry& operators);
void add_attention(Registry& operators);
void add_bits(Registry& operators);
void add_block_formats(Registry& operators);
void add_control_flow(Registry& operators);
void add_convolutions(Registry& operators);
void add_einsum(Registry& operators);
void add_generators(Registry& operators);
void add_indexing(Registry& operators);
void add_losses(Registry& operators);
void add_matrix_products(Registry& operators);
void add_ms_attention(Registry& operators);
void add_ms_block_weights(Registry& operators);
void add_ms_layers(Registry& operators);
void add_ms_qlinear(Registry& operators);
void add_ngrams(Registry& operators);
void add_normalizations(Registry& operators);
void add_ordering(Registry& operators);
void add_pooling(Registry& operators);
void add_quantization(Registry& operators);
void add_random(Registry& operators);
void add_rearrangements(Registry& operators);
void add_recurrent(Registry& operators);
void add_reductions(Registry& operators);
void add_regions(Registry& operators);
void add_resize(Registry& operators);
void add_sampling(Registry& operators);
void add_scatter(Registry& operators);
void add_selection(Registry& operators);
void add_sequences(Registry& operators);
void add_signal(Registry& operators);
void add_views(Registry& operators);

}  // namespace pumice::ops
