/* The rows go down the tree a block at a time, and each node divides its list of them in two. That
 * keeps the node's test in registers, and leaves no branch on a row's side. */
#include "tree/predict/apply.h"

enum { BLOCK_ROWS = 4096 };

/* The rows of a block that have reached a node, and as much room beside them. */
typedef struct row_list {
  int32_t node;
  int count;
  uint16_t *rows, *room;
} row_list;

/* Puts those that go left at the start of the room, the others at its end, and counts the first. */
static inline __attribute__((always_inline)) int divide(const rp_apply_job *job,
                                                        rp_compact_node node, int64_t first,
                                                        row_list at) {
  uint16_t *left = at.room, *right = at.room + at.count - 1;
  for (int i = 0; i < at.count; ++i) {
    const uint16_t row = at.rows[i];
    const ptrdiff_t goes_right = rp_child_of(job, node, at.node, first + row) - node.left;
    *left = *right = row;
    left += 1 - goes_right;
    right -= goes_right;
  }
  return (int)(left - at.room);
}

/* Calls itself for the shorter list only, so at most 12 deep. */
static void walk(const rp_apply_job *shared_job, int64_t first, row_list at) {
  const rp_apply_job job = *shared_job; /* a copy, which no store can alias */
  rp_compact_node node = job.compact_nodes[at.node];
  for (; node.left; node = job.compact_nodes[at.node]) {
    // The same call three times: each copy is compiled for what its condition knows.
    // NOLINTBEGIN(bugprone-branch-clone,misc-redundant-expression)
    const int lefts = node.feature < 0                        ? divide(&job, node, first, at)
                      : job.matrix.encoding == ROWPART_BINS_8 ? divide(&job, node, first, at)
                                                              : divide(&job, node, first, at);
    // NOLINTEND(bugprone-branch-clone,misc-redundant-expression)
    const row_list left = {node.left, lefts, at.room, at.rows};
    const row_list right = {node.left + 1, at.count - lefts, at.room + lefts, at.rows + lefts};
    const row_list shorter = left.count < right.count ? left : right;
    at = left.count < right.count ? right : left;
    if (shorter.count) walk(shared_job, first, shorter);
  }
  for (int i = 0; i < at.count; ++i) {
    const int64_t row = first + at.rows[i];
    rp_reach_leaf(&job, row, at.node, rp_prediction_of(&job, row), node.value);
  }
}

static rowpart_status apply(rowpart_context *context, const rp_apply_job *job) {
  const int32_t count = rp_usable_node_count(job);
  int32_t first_bad = 0;
  while (first_bad < count && rp_make_compact_node(job, count, first_bad)) ++first_bad;
  rp_raise_bad_tree(job, count, first_bad);
  if (rp_is_latched(job->latch)) return ROWPART_OK;

  const int64_t rows = job->matrix.rows;
#pragma omp parallel for num_threads(context->threads) if (rows > BLOCK_ROWS)
  for (int64_t first = 0; first < rows; first += BLOCK_ROWS) {
    uint16_t list[BLOCK_ROWS], room[BLOCK_ROWS];
    const row_list all = {0, rows - first < BLOCK_ROWS ? (int)(rows - first) : BLOCK_ROWS, list,
                          room};
    for (int i = 0; i < all.count; ++i) list[i] = (uint16_t)i;
    walk(job, first, all);
  }
  return ROWPART_OK;
}

const rp_apply_backend rp_apply_cpu = {apply};
