/* Drawing a bag: count how often each row is drawn, scan the counts, and write each row's copies.
 * That sorts the draws with no sort. Compiles as C and CUDA.
 *
 *     draws   3 0 3 1      counts   1 1 0 2      ends   1 2 2 4      bag   0 1 3 3
 */
#ifndef RP_TREE_BOOTSTRAP_H
#define RP_TREE_BOOTSTRAP_H

#include "common/runtime/context.h"
#include "common/runtime/hash.h"
#include "rowpart/bootstrap.h"

typedef struct rp_bootstrap_job {
  rp_latch latch;
  const rp_fault_kind *too_long;
  rowpart_bootstrap bootstrap;
  uint32_t *bag;
  int64_t capacity;
  int64_t *count;
  uint32_t *ends; /* scratch, by row of this worker; the counts until they are scanned */
} rp_bootstrap_job;

/* Inverted, so that the same seed can also sample a tree's features, independently. */
ROWPART_INLINE uint64_t rp_bag_seed(const rowpart_bootstrap *bootstrap) {
  return ~(bootstrap->seed ? *bootstrap->seed : 0);
}

/* Less `first_row`, so it is below `row_count` only if this worker holds it. */
ROWPART_INLINE uint64_t rp_drawn_row(const rowpart_bootstrap *bootstrap, uint64_t seed,
                                     int64_t draw) {
  const uint64_t bits = rp_hash(seed, draw), rows = bootstrap->rows;
  // The top of bits * rows. From 32 bits alone, some of many rows would be likelier than others.
  const uint64_t row = ((bits >> 32) * rows + ((bits & UINT32_MAX) * rows >> 32)) >> 32;
  return row - bootstrap->first_row;
}

ROWPART_INLINE uint32_t rp_first_copy(const rp_bootstrap_job *job, int64_t row) {
  return row > 0 ? job->ends[row - 1] : 0;
}

/* Whether to write the bag. The one thread that `reports` stores its length, or latches. */
ROWPART_INLINE bool rp_check_bag_length(const rp_bootstrap_job *job, bool reports) {
  if (rp_is_latched(job->latch)) return false;
  const int64_t length = rp_first_copy(job, job->bootstrap.row_count);
  const bool fits = !job->bag || length <= job->capacity;
  if (reports && !fits) rp_raise(job->latch, job->too_long, RP_OMITTED, length, job->capacity);
  if (reports && fits && job->count) *job->count = length;
  return fits && job->bag;
}

ROWPART_INLINE void rp_write_copies(const rp_bootstrap_job *job, int64_t row) {
  const uint32_t end = job->ends[row];
  for (uint32_t slot = rp_first_copy(job, row); slot < end; ++slot) job->bag[slot] = (uint32_t)row;
}

typedef struct rp_bootstrap_backend {
  rowpart_status (*count_draws)(rowpart_context *context, const rp_bootstrap_job *job);
  rowpart_status (*write_bag)(rowpart_context *context, const rp_bootstrap_job *job);
} rp_bootstrap_backend;

RP_EXTERN const rp_bootstrap_backend rp_bootstrap_cpu, rp_bootstrap_cuda;

#endif
