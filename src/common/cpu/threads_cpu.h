/* How the CPU back ends of scan, select and sort spread a job over threads. */
#ifndef RP_COMMON_THREADS_CPU_H
#define RP_COMMON_THREADS_CPU_H

#include "common/array/rows.h"

/* Fewer elements than this are done sooner than another thread wakes up. */
enum { RP_ELEMENTS_PER_THREAD = 1 << 15 };

/* The most threads that share one row, so that what each reports fits on the stack. */
enum { RP_MAX_PARTS = 128 };

static inline int64_t rp_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline uint64_t rp_lower(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline int64_t rp_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* As many of `available` threads as `elements` can keep busy, and at least one. */
static inline int rp_threads_for(int64_t elements, int available) {
  return (int)rp_max(1, rp_min(elements / RP_ELEMENTS_PER_THREAD, available));
}

/* Either `workers` threads take whole rows, or each row in turn is cut into `parts`. The other
 * number is 1. */
typedef struct rp_crew {
  int workers, parts;
} rp_crew;

rp_crew rp_crew_for(const rowpart_context *context, const rp_rows *rows, int most_parts);

typedef struct rp_span {
  int64_t begin, end;
} rp_span;

/* One of `parts` nearly equal pieces of 0 .. length. */
static inline rp_span rp_part_of(int64_t length, int64_t part, int parts) {
  if (parts == 1) return (rp_span){0, length};
  const int64_t each = (length + parts - 1) / parts;
  return (rp_span){rp_min(part * each, length), rp_min((part + 1) * each, length)};
}

/* Turns each part's count of each group, at counts[part * stride + group], into the slot at which
 * the part starts to write that group, for a stable result from slot `first` on. */
static inline void rp_counts_to_slots(int64_t *counts, int64_t groups, int parts, int64_t stride,
                                      int64_t first) {
  for (int64_t group = 0; group < groups; ++group) {
    for (int part = 0; part < parts; ++part) {
      const int64_t count = counts[part * stride + group];
      counts[part * stride + group] = first;
      first += count;
    }
  }
}

/* `worker` is below the number of threads asked for, and no two calls have the same one at once. */
typedef void (*rp_loop_body)(void *state, int64_t item, int worker);

/* Calls `body` for each item below `count`. Items are handed out as threads come free, so any
 * number of threads that the runtime grants will do. */
void rp_parallel_for(int threads, int64_t count, rp_loop_body body, void *state);

/* The same over rows, short ones in batches. Does nothing for ragged rows under a raised latch. */
void rp_parallel_rows(const rowpart_context *context, const rp_rows *rows, int workers,
                      rp_loop_body body, void *state);

#endif
