/* A split on the CPU. split.h has the picture. */
#include "common/cpu/compact_cpu.h"
#include "common/runtime/error.h"
#include "tree/partitioner/flag_cpu.h"
#include "tree/partitioner/plan_cpu.h"

static void scan_and_commit(const rp_row_tree *tree) {
  const rp_header *header = tree->header;
  for (uint32_t t = 1; t < header->tile_count; ++t)
    tree->left_counts[t] += tree->left_counts[t - 1];
  for (uint32_t r = 0; r < header->run_count; ++r)
    rp_commit_run(tree, tree->runs[r], header->by_row.count > 0);
}

static void fill(int32_t *positions, uint32_t count, int32_t node) {
  for (uint32_t i = 0; i < count; ++i) positions[i] = node;
}

static bool scatter_tile(const rp_row_tree *tree, const void *job, const rowpart_tile *tile) {
  (void)job;
  const rp_run *run = &tree->runs[tile->run];
  const rp_destinations to = rp_destinations_of(tree, run, tile);
  const uint32_t lefts = tree->left_counts[tile->number] - rp_lefts_before_tile(tree, tile->number);
  const uint32_t rights = tile->count - lefts, buffer = rp_other_buffer(run->slots.buffer);

  uint32_t spare[ROWPART_TILE_SLOTS];
  const uint32_t *rows = rp_rows_of_tile(tile, spare), *bits = rp_bits_of_tile(tree, tile);
  uint32_t *slots = rp_rows_in(tree, buffer);
  rp_split_by_bits(slots + to.left, slots + to.right, tile->count, lefts, rows, bits);
  if (tree->positions) {
    fill(tree->positions + to.left, lefts, run->left);
    fill(tree->positions + to.right, rights, run->right);
  }
  return true;
}

static bool copy_back(const rp_row_tree *tree, const void *job, const rowpart_tile *tile) {
  (void)job;
  const int64_t slot = rp_slot_to_copy_back(tree, tile);
  if (slot >= 0) memcpy(tree->rows[0] + slot, tree->rows[1] + slot, tile->count * sizeof(uint32_t));
  return true;
}

static rowpart_status split(rowpart_context *context, const void *split_job, rp_arena *scratch) {
  const rp_split_job *job = split_job;
  const rp_row_tree state = rp_tree_for_pass(job->partitioner, scratch), *tree = &state;
  if (!scratch->base || !rp_plan_batch_cpu(tree, job)) return ROWPART_OK;

  rp_test_by_row_cpu(tree, job, context->threads);
  RP_REQUIRE(context, rp_visit_tiles(context, tree, rp_flag_tile_cpu, job), ROWPART_ERROR_DATA,
             "the callback returned a negative number");
  scan_and_commit(tree);
  rp_visit_tiles(context, tree, scatter_tile, NULL);
  if (tree->shares_buffer) rp_visit_tiles(context, tree, copy_back, NULL);
  return ROWPART_OK;
}

const rp_split_leaves_backend rp_split_leaves_cpu = {split};
