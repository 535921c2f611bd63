/* Timing by CUDA events from a cold L2. Defined only where CUDA is built. */
#ifndef BENCH_GPU_CLOCK_H
#define BENCH_GPU_CLOCK_H

#include "bench.h"

#ifdef __cplusplus
extern "C" {
#endif

bench_gpu_clock *bench_gpu_clock_create(const bench_session *bench);
void bench_gpu_clock_destroy(const bench_session *bench);

/* One run of `work`. */
double bench_gpu_cold_seconds(const bench_session *bench, bench_work work, void *state);

/* Queues one read of a block of device memory, in whole pieces of 16 bytes. */
void bench_gpu_read(const bench_session *bench, const void *block, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
