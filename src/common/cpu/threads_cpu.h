/* Spreading a loop over CPU threads. A *part* is the stretch of an array that one thread takes. */
#ifndef RP_COMMON_THREADS_CPU_H
#define RP_COMMON_THREADS_CPU_H

#include <stdint.h>

/* Fewer elements than this are done sooner than another thread wakes up. */
enum { RP_ELEMENTS_PER_THREAD = 1 << 15 };

static inline int64_t rp_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline uint64_t rp_lower(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline int64_t rp_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* As many of `available` threads as `elements` can keep busy, and at least one. */
static inline int rp_threads_for(int64_t elements, int available) {
  return (int)rp_max(1, rp_min(elements / RP_ELEMENTS_PER_THREAD, available));
}

typedef struct rp_span {
  int64_t begin, end;
} rp_span;

/* One of `parts` nearly equal parts of 0 .. length. */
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

/* `thread` is below the number of threads asked for, and no two calls have the same one at once. */
typedef void (*rp_loop_body)(void *state, int64_t item, int thread);

/* Calls `body` for each item below `count`. Items are handed out, `batch` at a time, as threads
 * come free, so any number of threads that the runtime grants will do. */
void rp_parallel_batches(int threads, int64_t count, int64_t batch, rp_loop_body body, void *state);

static inline void rp_parallel_for(int threads, int64_t count, rp_loop_body body, void *state) {
  rp_parallel_batches(threads, count, 1, body, state);
}

#endif
