/* The hook through which workers that shard the rows grow one tree together. All that they exchange
 * is integers, so the tree does not depend on how many they are, or on who holds which rows. */
#ifndef ROWPART_REDUCE_H
#define ROWPART_REDUCE_H

#include "rowpart/base.h"

/* These numbers never change. */
typedef enum rowpart_reduction { ROWPART_REDUCE_SUM = 0, ROWPART_REDUCE_MAX = 1 } rowpart_reduction;

/* An all-reduce in place: replaces each of `count` values in device memory by its sum or maximum
 * over the workers. `count` is 1 or more, and can exceed INT_MAX. Returns 0 for success.
 *
 * The values are ready in the order of `stream`, the context's, and are next read in that order. So
 * NCCL can queue its work there, and be captured in a graph with the rest; a hook that goes through
 * the host must synchronise the stream. It is called on the caller's own thread, with the caller's
 * current GPU, and must not call the library on this context. */
typedef int (*rowpart_reduce_hook)(void *state, int64_t *values, int64_t count,
                                   rowpart_reduction operation, void *stream);

#endif
