/* Testing a batch by row, and not by slot. Compiles as C and CUDA.
 *
 * Deep in a tree a node's rows are far apart. If the matrix is stored by row, fetching them node by
 * node wastes most of each cache line. So `row_nodes` keeps each row's leaf, and one pass over the
 * rows in order tests each against its leaf's split, moves it to the child, and leaves a bit in
 * `row_bits`. The flag stage then gathers those bits, which fit the cache, in place of the bins.
 *
 * Invariants
 * - Both arrays cover the ids from the root's lowest row to its highest. If the root is a sample
 *   of the rows, that includes rows that no slot holds. Those are tested like the rest, and their
 *   bits are never read.
 * - After a reset every row is in node 0, and nothing is stored. A batch that is tested by slot
 *   does not update `row_nodes`, which is then stale until the next reset.
 * - The host only asks for this order. The plan stage decides, from the state on the device. */
#ifndef RP_TREE_PARTITIONER_ROW_ORDER_H
#define RP_TREE_PARTITIONER_ROW_ORDER_H

#include "tree/partitioner/state.h"

typedef struct rp_row_order_request {
  bool is_wanted;
  bool is_forced;         /* even for a batch that covers few rows */
  bool needs_whole_range; /* the caller's code may be asked only about the tree's rows */
} rp_row_order_request;

/* The rows to test, for a batch whose leaves hold about `slots`; none if it goes by slot. */
ROWPART_INLINE rowpart_row_range rp_rows_to_test(const rp_row_tree *tree,
                                                 rp_row_order_request request, int64_t slots) {
  const rp_header *header = tree->header;
  const int64_t span = (int64_t)header->root.highest_row - header->root.lowest_row + 1;
  const bool is_possible =
      slots > 0 && header->row_nodes_state != RP_ROW_NODES_STALE && span <= tree->max_rows &&
      (!request.needs_whole_range || (span == header->root.count && !header->may_repeat));
  const bool goes_by_row =
      request.is_wanted && is_possible && (request.is_forced || 2 * slots >= span);
  const rowpart_row_range range = {header->root.lowest_row, goes_by_row ? (uint32_t)span : 0,
                                   header->row_nodes_state == RP_ROW_NODES_AT_ROOT};
  return range;
}

ROWPART_INLINE bool rp_row_bit(const uint32_t *row_bits, uint32_t place) {
  return row_bits[place / 32] >> place % 32 & 1;
}

#endif
