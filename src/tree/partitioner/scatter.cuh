// The scatter step on the GPU.
#pragma once

#include "common/cuda/queue.cuh"
#include "tree/partitioner/state.h"

namespace rp {

// Moves the rows of every flagged and scanned tile to their children's slots.
void scatter(queue &queue, const rp_row_tree &tree, int64_t blocks);

}  // namespace rp
