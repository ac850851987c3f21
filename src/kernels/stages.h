// The small nodes that a kernel runs before its own work. Each workgroup repeats them whole, which
// is quicker than waiting for another dispatch.
#pragma once

#include "kernels/writer.h"

namespace pumice::kernels {

/// The points of all of a node's stages.
int64_t stage_terms(const ir::Node& node);

/// What the results of a node's stages take in shared memory.
int64_t stage_bytes(const ir::Node& node);

/// The launch of a kernel that has stages: wide, so that it is soon through them.
kir::Launch launch_with_stages(const Target& target, int64_t groups);

void run_stages(Writer& k, const Task& task);

}  // namespace pumice::kernels
