/* The library's reduce hook for a team: NCCL if each rank has its own GPU, and otherwise MPI. */
#ifndef DEMO_RANKS_REDUCER_H
#define DEMO_RANKS_REDUCER_H

#include "ranks/ranks.h"
#include "rowpart/context.h"

typedef struct reducer {
  rowpart_reduce_hook reduce; /* NULL in a plain run */
  void *state;
  bool waits;      /* so it cannot be captured in a graph */
  const char *how; /* for the report */
} reducer;

/* Deals a machine's GPUs out to its ranks, by making one current. */
void take_a_gpu(void);

/* Every rank must call these two. After a failure the others may never come, so do not close. */
bool open_reducer(const rowpart_context *context, reducer *self, failure *why);
void close_reducer(const reducer *self);

/* Sums device memory over the team, in the order of the context's stream. */
static inline rowpart_status sum_on_device(const reducer *self, const rowpart_context *context,
                                           void *values, size_t bytes) {
  const bool has_failed =
      self->reduce &&
      self->reduce(self->state, (int64_t *)values, (int64_t)(bytes / sizeof(int64_t)),
                   ROWPART_REDUCE_SUM, rowpart_context_stream(context));
  return has_failed ? ROWPART_ERROR_WORKERS : ROWPART_OK;
}

#endif
