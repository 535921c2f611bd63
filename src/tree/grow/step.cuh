// The parts of the GPU's back end for a step that have files of their own.
#pragma once

#include "common/cuda/queue.cuh"
#include "tree/grow/step.h"

namespace rp {

rowpart_status sweep_built(rowpart_context *context, const rp_growth *growth, rp_wave wave);
rowpart_status sweep_small(rowpart_context *context, const rp_growth *growth,
                           const rp_histogram_job *rows, int32_t width, rp_wave *built);

}  // namespace rp
