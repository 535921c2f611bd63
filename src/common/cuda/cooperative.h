/* For a function that a GPU runs with a whole block and the CPU with one thread. Written over
 * these, it is the same code on both. Compiles as C and CUDA. */
#ifndef RP_COMMON_COOPERATIVE_H
#define RP_COMMON_COOPERATIVE_H

#include "rowpart/base.h"

#ifdef __CUDA_ARCH__
#define RP_THREAD ((int32_t)threadIdx.x)
#define RP_THREADS ((int32_t)blockDim.x)
#define RP_BARRIER() __syncthreads()
#else
#define RP_THREAD 0
#define RP_THREADS 1
#define RP_BARRIER() ((void)0)
#endif

#endif
