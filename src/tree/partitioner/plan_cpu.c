#include "tree/partitioner/plan_cpu.h"

static void list_tiles(const rp_row_tree *tree, uint32_t run_count, uint32_t wanted_bands) {
  uint64_t size = 0;
  for (uint32_t r = 0; r < run_count; ++r) {
    rp_place_run(&tree->runs[r], size);
    size += rp_tiles_and_stripes(tree->runs[r].slots.count);
  }
  tree->header->run_count = run_count;
  tree->header->tile_count = (uint32_t)size;

  for (uint32_t r = 0, number = 0; r < run_count; ++r) {
    for (uint32_t left = rp_tiles_in(tree->runs[r].slots.count); left > 0; --left) {
      rp_list_tile(tree, r, number++, wanted_bands);
    }
  }
}

static void set_first_records(const rp_row_tree *tree, const rowpart_split *split,
                              uint32_t record) {
  if (split->node == ROWPART_NO_NODE) return;
  const int32_t ids[] = {split->node, split->left, split->right};
  for (int i = 0; i < 3; ++i) {
    if (rp_is_node_id(tree, ids[i])) tree->first_records[ids[i]] = record;
  }
}

static rp_fault first_fault(const rp_row_tree *tree, const rp_split_job *job) {
  const rowpart_split *splits = job->batch.splits;
  const uint32_t count = (uint32_t)job->batch.count;
  for (uint32_t r = count; r-- > 0;) set_first_records(tree, &splits[r], r);
  rp_fault fault = rp_rows_fault(tree, job->limits.rows);
  for (uint32_t r = 0; r < count && !fault.kind; ++r) {
    fault = rp_record_fault(tree, &job->limits, &splits[r], r);
  }
  for (uint32_t r = 0; r < count; ++r) set_first_records(tree, &splits[r], RP_NO_RECORD);
  return fault;
}

bool rp_plan_batch_cpu(const rp_row_tree *tree, const rp_split_job *job) {
  rp_raise_fault(tree, first_fault(tree, job));
  if (rp_is_latched(tree->latch)) return false;

  const rowpart_split *splits = job->batch.splits;
  const uint32_t groups = job->batch.count > 1 ? RP_FEATURE_GROUPS : 1;
  uint32_t next[RP_FEATURE_GROUPS + 1];
  memset(next, 0, (groups + 1) * sizeof *next);
  for (uint32_t r = 0; r < job->batch.count; ++r) {
    if (splits[r].node != ROWPART_NO_NODE) ++next[rp_feature_group(&splits[r]) % groups + 1];
  }
  for (uint32_t group = 0; group < groups; ++group) next[group + 1] += next[group];
  for (uint32_t r = 0; r < job->batch.count; ++r) {
    if (splits[r].node == ROWPART_NO_NODE) continue;
    tree->runs[next[rp_feature_group(&splits[r]) % groups]++] =
        rp_run_of_record(tree, &splits[r], r);
  }
  list_tiles(tree, next[groups], rp_wanted_bands(job, RP_SPLIT_CPU_BAND_BYTES));
  return true;
}

/* All threads or one: a team of another size makes OpenMP end threads and start them again. Even a
 * team of one costs more to start than a small leaf takes. */
bool rp_visit_tiles(const rowpart_context *context, const rp_row_tree *tree, rp_tile_visitor visit,
                    const void *state) {
  const uint32_t tiles = tree->header->tile_count;
  bool goes_on = true;
  if (context->threads == 1 || tiles < RP_SPLIT_CPU_FEWEST_TILES_FOR_THREADS) {
    for (uint32_t t = 0; t < tiles && goes_on; ++t) goes_on = visit(tree, state, &tree->tiles[t]);
    return goes_on;
  }
#pragma omp parallel for num_threads(context->threads) schedule(guided) reduction(&& : goes_on)
  for (uint32_t t = 0; t < tiles; ++t) goes_on = goes_on && visit(tree, state, &tree->tiles[t]);
  return goes_on;
}
