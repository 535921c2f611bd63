// The two ways in which a GPU splits a batch. split_cuda.cu chooses between them.
#pragma once

#include "common/cuda/queue.cuh"
#include "tree/partitioner/predicates.cuh"
#include "tree/partitioner/split.h"

namespace rp {

// Five launches or more: any batch, at full bandwidth.
void split_in_stages(queue &queue, const rp_row_tree &tree, const rp_split_job &job,
                     const predicate &goes_left);

// One launch: up to RP_SPLIT_MOST_INLINE_RECORDS records, tested by slot, with the least latency.
void split_in_one_launch(queue &queue, const rp_row_tree &tree, const rp_split_job &job,
                         const predicate &goes_left);

}  // namespace rp
