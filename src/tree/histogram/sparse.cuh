// The summing of a sparse matrix, between the checks and the report of histogram_cuda.cu.
#pragma once

#include "common/cuda/queue.cuh"
#include "tree/histogram/histogram.h"

namespace rp {

// Adds to histograms of zeros, and lowers `first_error` to any data error.
void sum_sparse(queue &queue, const rp_histogram_job &job, unsigned long long *first_error);

}  // namespace rp
