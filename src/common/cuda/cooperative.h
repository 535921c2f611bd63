/* For a function that a GPU runs with a whole block, or a whole warp, and the CPU with one thread.
 * Written over these, it is the same code on both. Compiles as C and CUDA. */
#ifndef RP_COMMON_COOPERATIVE_H
#define RP_COMMON_COOPERATIVE_H

#include "rowpart/base.h"

#ifdef __CUDA_ARCH__
#define RP_THREAD ((int32_t)threadIdx.x)
#define RP_THREADS ((int32_t)blockDim.x)
#define RP_BARRIER() __syncthreads()
#define RP_LANE ((int32_t)threadIdx.x % 32)
#define RP_LANES 32
#define RP_WARP_BARRIER() __syncwarp()
#define RP_ANY_LANE(is_true) __any_sync(UINT32_MAX, is_true)
#else
#define RP_THREAD 0
#define RP_THREADS 1
#define RP_BARRIER() ((void)0)
#define RP_LANE 0
#define RP_LANES 1
#define RP_WARP_BARRIER() ((void)0)
#define RP_ANY_LANE(is_true) (is_true)
#endif

#endif
