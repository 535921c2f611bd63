/* Splitting a batch of leaves. Both back ends take the same four stages:
 *
 *   plan      check the batch, and cut its leaves into tiles that never cross a node
 *   flag      test each row once; keep one bit a slot and one count a tile
 *   scan      sum the counts, which places every tile's rows and every child
 *   scatter   scan each tile's bits, and write its left and right rows to the other buffer
 *
 * With tiles of 4 slots:
 *
 *   rows      0 1 2 3 | 4 5 6 7 | 8 9
 *   bits      0 1 0 1 | 1 1 1 0 | 0 1     counts 2 3 1, scanned 2 5 6: 6 rows go left
 *   result    1 3 | 4 5 6 | 9   0 2 | 7 | 8
 *
 * tiles.h has the terms. A batch takes effect after the scan, so one that is refused changes
 * nothing. row_order.h is a faster way to the flags for a large matrix of short rows that is stored
 * by row. A GPU takes all four stages in one launch where that is faster: split_cuda.cu chooses.
 * Compiles as C and CUDA. */
#ifndef RP_TREE_PARTITIONER_SPLIT_H
#define RP_TREE_PARTITIONER_SPLIT_H

#include "tree/partitioner/faults.h"
#include "tree/partitioner/row_order.h"
#include "tree/partitioner/tiles.h"
#include "tree/partitioner/tuning.h"

/* How rows are tested. Exactly one of the first four is set. */
typedef struct rp_predicate {
  const rowpart_matrix *matrix;
  bool by_flags;
  rowpart_block_callback callback;
  rowpart_flag_launcher launcher;
  const uint8_t *flags;
  void *state;
  int32_t launcher_version;
} rp_predicate;

typedef struct rp_split_job {
  rowpart_partitioner *partitioner;
  rowpart_batch batch; /* not empty */
  rp_batch_limits limits;
  rp_predicate predicate;
  /* Hints, which change only the speed. */
  int64_t column_span; /* the bytes from a column's first row to its last; 0 if unknown */
  int64_t likely_rows; /* in all the batch's leaves */
  rp_row_order_request row_order;
} rp_split_job;

typedef struct rp_split_leaves_backend {
  rp_work split; /* of an rp_split_job */
} rp_split_leaves_backend;

RP_EXTERN const rp_split_leaves_backend rp_split_leaves_cpu, rp_split_leaves_cuda;

/* The bands, for rp_list_tile(), that keep a band of one column within `cache_bytes`. */
static inline uint32_t rp_wanted_bands(const rp_split_job *job, size_t cache_bytes) {
  const uint64_t bands = (uint64_t)job->column_span / cache_bytes + 1;
  return bands < UINT32_MAX ? (uint32_t)bands : UINT32_MAX;
}

/* After the scan: the rows that go left in all tiles with lower numbers. */
ROWPART_INLINE uint32_t rp_lefts_before_tile(const rp_row_tree *tree, uint32_t number) {
  return number ? tree->left_counts[number - 1] : 0;
}

/* Makes a run's children in the table. A child that takes its parent's id comes second, and so
 * replaces it. */
ROWPART_INLINE void rp_add_children(const rp_row_tree *tree, const rp_run *run, uint32_t lefts,
                                    bool by_row) {
  const uint32_t begin = run->slots.begin;
  const uint32_t buffer = tree->shares_buffer ? 0 : rp_other_buffer(run->slots.buffer);
  const rowpart_segment left = {begin, lefts, buffer, ROWPART_NODE_LEAF};
  const rowpart_segment right = {begin + lefts, run->slots.count - lefts, buffer,
                                 ROWPART_NODE_LEAF};
  tree->segments[run->node].state = ROWPART_NODE_SPLIT;
  tree->segments[run->left] = left;
  tree->segments[run->right] = right;
  tree->header->row_nodes_state = by_row ? RP_ROW_NODES_CURRENT : RP_ROW_NODES_STALE;
}

/* After the scan: the rows of a run that go left. */
ROWPART_INLINE uint32_t rp_lefts_of_run(const rp_row_tree *tree, const rp_run *run) {
  return rp_lefts_before_tile(tree, run->first_tile + rp_tiles_in(run->slots.count)) -
         rp_lefts_before_tile(tree, run->first_tile);
}

/* After the scan. */
ROWPART_INLINE void rp_commit_run(const rp_row_tree *tree, rp_run run, bool by_row) {
  rp_add_children(tree, &run, rp_lefts_of_run(tree, &run), by_row);
  if (by_row) tree->node_splits[run.node].node = ROWPART_NO_NODE;
}

/* With a shared buffer: the first slot of a tile whose rows the scatter has written there, and
 * which must be copied back; -1 if they went straight to buffer 0. */
ROWPART_INLINE int64_t rp_slot_to_copy_back(const rp_row_tree *tree, const rowpart_tile *tile) {
  return tile->rows ? tile->rows - tree->rows[0] : -1;
}

/* The slots at which a tile's left rows and right rows start. */
typedef struct rp_destinations {
  uint32_t left, right;
} rp_destinations;

/* For a tile that comes after `slots` of its run's slots, of which `lefts` go left. `left_count` is
 * the whole run's. */
ROWPART_INLINE rp_destinations rp_destinations_after(const rp_run *run, uint32_t left_count,
                                                     uint32_t slots, uint32_t lefts) {
  const rp_destinations to = {run->slots.begin + lefts,
                              run->slots.begin + left_count + slots - lefts};
  return to;
}

/* After the scan. */
ROWPART_INLINE rp_destinations rp_destinations_of(const rp_row_tree *tree, const rp_run *run,
                                                  const rowpart_tile *tile) {
  const uint32_t lefts_before =
      rp_lefts_before_tile(tree, tile->number) - rp_lefts_before_tile(tree, run->first_tile);
  return rp_destinations_after(run, rp_lefts_of_run(tree, run), rp_slots_before(run, tile),
                               lefts_before);
}

#endif
