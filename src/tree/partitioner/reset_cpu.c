#include "tree/partitioner/reset.h"

static rowpart_status start(rowpart_partitioner *partitioner, rp_header header,
                            rowpart_segment root) {
  const rp_row_tree *tree = &partitioner->tree;
  *tree->header = header;
  memset(tree->segments, 0, tree->max_nodes * sizeof *tree->segments);
  tree->segments[0] = root;
  return ROWPART_OK;
}

static rowpart_status take_bag(rowpart_partitioner *partitioner, const uint32_t *bag,
                               uint32_t count) {
  const rp_row_tree *tree = &partitioner->tree;
  const uint32_t base_row = tree->header->root.base_row;
  uint32_t lowest = UINT32_MAX, highest = 0, may_repeat = 0;
  // clang-format off
#pragma omp parallel for num_threads(partitioner->context->threads) if (count > 1 << 16) \
    reduction(min : lowest) reduction(max : highest) reduction(| : may_repeat)
  // clang-format on
  for (int64_t slot = 0; slot < count; ++slot) {
    const uint32_t row = bag ? bag[slot] : base_row + (uint32_t)slot;
    lowest = row < lowest ? row : lowest;
    highest = row > highest ? row : highest;
    may_repeat |= bag && slot > 0 && bag[slot - 1] >= row;
    if (bag != tree->rows[0]) tree->rows[0][slot] = row;
    if (tree->positions) tree->positions[slot] = 0;
  }
  tree->header->root.lowest_row = lowest;
  tree->header->root.highest_row = highest;
  tree->header->may_repeat = may_repeat;
  return ROWPART_OK;
}

static void check_leaves(const rp_leaves_job *job) {
  const uint32_t *ids = (const uint32_t *)job->leaves;
  uint32_t lowest_bad = UINT32_MAX; /* which is ROWPART_NO_NODE */
  for (uint32_t r = 0; r < job->rows; ++r) {
    const uint32_t bad = ids[r] < job->leaf_count ? UINT32_MAX : ids[r];
    lowest_bad = bad < lowest_bad ? bad : lowest_bad;
  }
  if (lowest_bad == UINT32_MAX) return;
  uint32_t r = 0;
  while (ids[r] != lowest_bad) ++r;
  rp_raise_bad_leaf(job, r);
}

/* A counting sort, with the segment table as its counters. */
static rowpart_status take_leaves(rowpart_context *context, const void *leaves_job,
                                  rp_arena *scratch) {
  if (!scratch->base) return ROWPART_OK;
  const rp_leaves_job job = *(const rp_leaves_job *)leaves_job;
  check_leaves(&job);
  if (rp_is_latched(context->latch)) return ROWPART_OK;

  rowpart_segment *segments = memset(job.tree.segments, 0, job.tree.max_nodes * sizeof *segments);
  for (uint32_t r = 0; r < job.rows; ++r) {
    if (job.leaves[r] != ROWPART_NO_NODE) ++segments[job.leaves[r]].count;
  }
  uint32_t slots = 0;
  for (uint32_t leaf = 0; leaf < job.leaf_count; ++leaf) {
    const uint32_t count = segments[leaf].count;
    for (uint32_t i = 0; job.tree.positions && i < count; ++i)
      job.tree.positions[slots + i] = (int32_t)leaf;
    segments[leaf] = (rowpart_segment){slots, 0, 0, ROWPART_NODE_LEAF};
    slots += count;
  }

  rp_header header = rp_header_of_bag(slots, job.base_row, RP_ROW_NODES_STALE);
  for (uint32_t r = 0; r < job.rows; ++r) {
    if (job.leaves[r] == ROWPART_NO_NODE) continue;
    rowpart_segment *leaf = &segments[job.leaves[r]];
    const uint32_t row = job.tree.rows[0][leaf->begin + leaf->count++] = job.base_row + r;
    header.root.lowest_row = row < header.root.lowest_row ? row : header.root.lowest_row;
    header.root.highest_row = row;
  }
  *job.tree.header = header;
  return ROWPART_OK;
}

const rp_reset_backend rp_reset_cpu = {start, take_bag, take_leaves};
