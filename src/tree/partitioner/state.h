/* What a partitioner keeps in device memory, and the handle around it. Compiles as C and CUDA.
 *
 * Two buffers hold row ids, and a *slot* is an index into them. The *segment table* gives each
 * node's first slot, count and buffer. A split writes a leaf's children to the same slots of the
 * other buffer, so the buffers are never swapped, and other leaves stay where they are.
 *
 * A *pass* is the work of one call on some leaves: a split, or a visit to every leaf's rows. */
#ifndef RP_TREE_PARTITIONER_STATE_H
#define RP_TREE_PARTITIONER_STATE_H

#include <stdalign.h>

#include "common/runtime/memory.h"
#include "rowpart/flag_stage.h"

/* The slots of one leaf that a pass works on, and where its tiles and its bits begin. */
typedef struct rp_run {
  alignas(16) rowpart_segment slots; /* so that a GPU moves a run in three accesses */
  int32_t node, left, right;
  uint32_t record;
  uint32_t first_tile, first_stripe;
} rp_run;

/* What `row_nodes` holds. See row_order.h. */
enum { RP_ROW_NODES_AT_ROOT, RP_ROW_NODES_CURRENT, RP_ROW_NODES_STALE };

/* A reset zeroes all but the root. */
typedef struct rp_header {
  rowpart_root root;
  uint32_t may_repeat; /* the bag does not rise strictly */
  uint32_t row_nodes_state;
  uint32_t task_queue; /* see one_launch_cuda.cu */
  /* The pass under way; the counts are 0 if it was refused. */
  uint32_t run_count, tile_count;
  rowpart_row_range by_row;
} rp_header;

/* One bit a slot. The CPU keeps them in slot order, the GPU as flag_stage.h says. */
typedef struct rp_stripe {
  uint32_t words[ROWPART_STRIPE_SLOTS / 32];
} rp_stripe;

#define RP_NO_RECORD UINT32_MAX

/* The most blocks of a split in one launch. */
enum { RP_MOST_SPLIT_BLOCKS = 768 };

/* The host never reads any of this without waiting, so a replayed graph cannot leave it stale. */
typedef struct rp_row_tree {
  int64_t max_rows;
  int32_t max_nodes;
  bool shares_buffer;
  rp_latch latch;
  const rp_fault_kind *faults; /* by rp_split_fault; a host address */

  rp_header *header;
  rowpart_segment *segments;
  uint32_t *rows[2];
  int32_t *positions; /* by slot, for both buffers; NULL if they are off */
  /* By node id: the first record that names it; RP_NO_RECORD between passes. */
  uint32_t *first_records;
  uint32_t *block_counts; /* two sets of RP_MOST_SPLIT_BLOCKS; see one_launch_cuda.cu */

  /* For testing by row; `node_splits` is NULL where that is not possible. */
  uint16_t *row_nodes;
  uint32_t *row_bits;
  rowpart_split *node_splits; /* the batch, by node id; all ROWPART_NO_NODE's between passes */

  /* Working space of one pass. With a shared buffer it is scratch memory, as rows[1] is. */
  rowpart_split *splits; /* the batch */
  rp_run *runs;
  rowpart_tile *tiles;   /* in the order in which they are flagged */
  uint32_t *left_counts; /* by tile number; after the scan, running totals */
  rp_stripe *bits;
} rp_row_tree;

struct rowpart_partitioner {
  rowpart_context *context;
  rp_row_tree tree;
  void *row_block, *node_block; /* the two allocations that `tree` points into */
  bool has_positions;
  rowpart_test_order test_order;
  /* Guesses from the calls since the reset. They may shape a launch, and never decide a result. */
  int64_t likely_rows, likely_leaves;
  bool likely_stale;
};

/* The partitioner's tree, ready for a pass: with a shared buffer, its working space is taken from
 * the arena. */
RP_EXTERN rp_row_tree rp_tree_for_pass(const rowpart_partitioner *partitioner, rp_arena *scratch);

/* A kernel parameter cannot be indexed by a variable without a copy. */
ROWPART_INLINE uint32_t *rp_rows_in(const rp_row_tree *tree, uint32_t buffer) {
  return buffer ? tree->rows[1] : tree->rows[0];
}

/* Where a split writes a leaf's rows. A root that is stored nowhere sends them to buffer 0. */
ROWPART_INLINE uint32_t rp_other_buffer(uint32_t buffer) { return buffer == 0; }

/* Each leaf with rows may end in a partial tile, and a partial stripe. */
ROWPART_INLINE int64_t rp_most_units(const rp_row_tree *tree, int64_t slots_each) {
  return tree->max_rows / slots_each +
         (tree->max_nodes < tree->max_rows ? tree->max_nodes : tree->max_rows);
}

#endif
