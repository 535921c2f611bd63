/* The library's reduce hook for the ranks: NCCL if each rank has its own GPU, and otherwise MPI. */
#ifndef DEMO_RANKS_REDUCER_H
#define DEMO_RANKS_REDUCER_H

#include "ranks/ranks.h"
#include "rowpart/context.h"

typedef struct reducer {
  rowpart_reduce_hook reduce; /* NULL without MPI */
  void (*close)(void *state); /* may be NULL */
  void *state;
  bool waits; /* for the stream, so it cannot be captured in a graph */
} reducer;

/* Makes a GPU current. A machine's ranks take its GPUs round-robin. */
void choose_gpu_for_rank(void);

/* Every rank must call these two. The first tells the user its choice. Do not close after a
 * failure: that can wait for ranks which never make the call. */
void open_reducer(const rowpart_context *context, reducer *self);
void close_reducer(const reducer *self);

/* Sums device memory over the ranks, in the order of the context's stream. */
static inline rowpart_status sum_on_device(const reducer *self, const rowpart_context *context,
                                           void *values, size_t bytes) {
  const bool has_failed =
      self->reduce &&
      self->reduce(self->state, (int64_t *)values, (int64_t)(bytes / sizeof(int64_t)),
                   ROWPART_REDUCE_SUM, rowpart_context_stream(context));
  return has_failed ? ROWPART_ERROR_WORKERS : ROWPART_OK;
}

#endif
