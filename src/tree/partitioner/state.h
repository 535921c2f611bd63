/* What a partitioner keeps in device memory, and the handle around it. Compiles as C and CUDA. */
#ifndef RP_TREE_PARTITIONER_STATE_H
#define RP_TREE_PARTITIONER_STATE_H

#include "common/runtime/context.h"
#include "rowpart/flag_stage.h"

/* The slots of one leaf that a pass works on, and where the pass keeps its notes on them. */
typedef struct rp_run {
  rowpart_segment slots;
  int32_t node, left, right;
  uint32_t record;
  uint32_t first_tile, first_stripe;
  uint32_t lefts_before, left_count; /* from the scan: in all earlier runs, and in this one */
} rp_run;

typedef struct rp_header {
  rowpart_root root;
  uint32_t may_repeat; /* the bag does not rise strictly */
  /* The pass under way; both counts are 0 if it was refused. */
  uint32_t run_count, tile_count;
  uint32_t arrivals; /* for rp::is_last_block() */
} rp_header;

/* One bit a slot. The CPU keeps them in slot order, the GPU as flag_stage.h says. */
typedef struct rp_stripe {
  uint32_t words[ROWPART_STRIPE_SLOTS / 32];
} rp_stripe;

#define RP_NO_RECORD UINT32_MAX

/* The host never reads any of this without waiting, so a replayed graph cannot leave it stale. */
typedef struct rp_row_tree {
  /* Each holds buffer 0 and, `buffer_stride` elements on, buffer 1. */
  uint32_t *rows;
  int32_t *positions; /* NULL if they are off */
  int64_t buffer_stride;

  rp_header *header;
  rowpart_segment *segments;
  int32_t max_nodes;

  /* Working space of one pass. */
  uint32_t
      *first_records; /* by node id: the first record that names it; RP_NO_RECORD between passes */
  rowpart_split *splits; /* the batch */
  rp_run *runs;
  rowpart_tile *tiles;   /* in the order in which they are flagged */
  uint32_t *left_counts; /* by tile number; after the scan, running totals */
  rp_stripe *bits;

  rp_latch latch;
  const rp_fault_kind *faults; /* by rp_split_fault; a host address */
} rp_row_tree;

struct rowpart_partitioner {
  rowpart_context *context;
  rp_row_tree tree;
  void *row_block, *node_block; /* the two allocations that `tree` points into */
  int64_t max_rows;
  bool has_positions;
  /* Guesses from the calls so far. They may shape a launch, and never decide a result. */
  int64_t likely_rows;
  bool likely_unsplit;
};

ROWPART_INLINE uint32_t *rp_rows_in(const rp_row_tree *tree, uint32_t buffer) {
  return tree->rows + buffer * tree->buffer_stride;
}

ROWPART_INLINE int32_t *rp_positions_in(const rp_row_tree *tree, uint32_t buffer) {
  return tree->positions + buffer * tree->buffer_stride;
}

/* Where a leaf's children go. A root that is stored nowhere sends them to buffer 0. */
ROWPART_INLINE uint32_t rp_other_buffer(uint32_t buffer) { return buffer == 0; }

#endif
