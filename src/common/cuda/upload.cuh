// Host data to the device, without a wait.
#pragma once

#include "common/cuda/queue.cuh"

namespace rp {

// The bytes, a multiple of 4, travel as kernel parameters. Unlike cudaMemcpyAsync, that copies them
// before the call returns, and into the graph if the stream is being captured.
void upload(queue &queue, void *device, const void *host, size_t bytes);

}  // namespace rp
