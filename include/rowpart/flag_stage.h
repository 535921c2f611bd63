/* The seam between the library and the kernel that predicate.cuh compiles into the caller's
 * program. Use predicate.cuh, not this. */
#ifndef ROWPART_FLAG_STAGE_H
#define ROWPART_FLAG_STAGE_H

#include "rowpart/partitioner.h"

/* Names the sizes and layouts below, so that the library knows which a caller was built with. */
#define ROWPART_FLAG_STAGE_VERSION 2

#define ROWPART_TILE_SLOTS 4096
#define ROWPART_STRIPE_SLOTS 512

/* Consecutive slots of one node. */
typedef struct rowpart_tile {
  const uint32_t *rows; /* NULL if they count up from first_row */
  uint32_t first_row;
  uint32_t count;        /* 1 to ROWPART_TILE_SLOTS */
  uint32_t record;       /* its node's place in `splits` */
  uint32_t number;       /* its place in `left_counts` */
  uint32_t first_stripe; /* its place in `bits` */
  uint32_t run;          /* the library's own */
} rowpart_tile;

/* For each tile, the stage writes one bit a slot, 1 for left, and the number of ones. The bits come
 * in stripes of 32 uint16_t, the last padded with 0: bit i of the n-th is the stripe's slot
 * 32 * i + n. */
typedef struct rowpart_flag_stage {
  const rowpart_tile *tiles;
  const uint32_t *tile_count;
  const rowpart_split *splits;
  void *bits;
  uint32_t *left_counts;
} rowpart_flag_stage;

/* The rows of a batch that is tested by row, not by slot: `count` ids from `first_row` on. */
typedef struct rowpart_row_range {
  uint32_t first_row;
  uint32_t count;   /* 0 if this batch is tested by slot */
  uint32_t at_root; /* not 0 if every row is in node 0, and `nodes` holds nothing yet */
} rowpart_row_range;

/* From version 2, the launcher's `stage` is the first field of this. If the range has rows, the
 * stage leaves the tiles alone. For the range's ith row, it tests the record of nodes[i], stores
 * the child there, and sets bit i % 32 of bits[i / 32] to 1 for left. */
typedef struct rowpart_test_stage {
  rowpart_flag_stage by_slot;
  const rowpart_row_range *range;
  const rowpart_split *splits; /* by node id; ROWPART_NO_NODE's for a leaf that is not split */
  uint16_t *nodes;
  uint32_t *bits;
} rowpart_test_stage;

/* Queues the stage on `stream` in about `blocks` blocks, and returns the launch's cudaError_t. */
typedef int (*rowpart_flag_launcher)(void *state, const rowpart_flag_stage *stage, uint32_t blocks,
                                     void *stream);

ROWPART_API rowpart_status rowpart_partitioner_split_by_kernel(rowpart_partitioner *partitioner,
                                                               const rowpart_batch *batch,
                                                               int32_t version,
                                                               rowpart_flag_launcher launch,
                                                               void *state);

#endif
