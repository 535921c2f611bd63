/* The CPU sums a leaf's slots a *block* at a time. padded_cpu.c loads a block, and the calls
 * here add it to a padded histogram. */
#ifndef RP_TREE_HISTOGRAM_BLOCK_CPU_H
#define RP_TREE_HISTOGRAM_BLOCK_CPU_H

#include "common/cpu/threads_cpu.h"
#include "common/cpu/vectors_cpu.h"
#include "tree/histogram/padded_cpu.h"

enum { RP_BLOCK_SLOTS = 1024, RP_PREFETCH_SLOTS = 32 };

/* Both sums in one register. Unsigned, so that they wrap around. */
typedef uint64_t rp_sum_vector __attribute__((vector_size(16), may_alias));

/* The rows run on past `count`, so that looking ahead needs no test. So do a block's offsets. */
typedef struct rp_row_list {
  int64_t count;
  uint32_t rows[RP_BLOCK_SLOTS + RP_PREFETCH_SLOTS];
} rp_row_list;

/* Slots that are summed together. Each is converted once, and then read once a pass. */
typedef struct rp_block {
  const rp_row_list *own;
  const uint32_t *unfetched, *next_end; /* among the next block's rows */
  const char *fetched_cells;            /* the first to be summed, in row 0; or the row offsets */
  int64_t row_bytes;
  const char *fetched_pairs; /* likewise; or the classes */
  int64_t pair_bytes;
  int64_t offsets[RP_BLOCK_SLOTS + RP_PREFETCH_SLOTS]; /* in bytes, into the matrix */
  rp_sum_vector values[RP_BLOCK_SLOTS];
  uint16_t bins[RP_BLOCK_SLOTS][RP_GROUP_FEATURES]; /* of the current group, clamped */
} rp_block;

/* Each adds to the first plane, and returns the first data error. */
uint64_t rp_sum_group(const rp_histogram_job *job, const rp_group *group, rp_block *slots,
                      rp_padded padded);
uint64_t rp_sum_uncommon(const rp_histogram_job *job, const rp_slice *slice, const rp_block *slots,
                         rp_padded padded);
uint64_t rp_sum_entries(const rp_histogram_job *job, const rp_block *slots, rp_padded padded);

#endif
