// The scan as a step of another GPU algorithm.
#pragma once

#include "common/cuda/queue.cuh"
#include "common/scan/scan.h"

namespace rp {

void scan_rows(queue &queue, const rp_scan_job &job, rp_arena *scratch);

}  // namespace rp
