#include "tree/partitioner/plan_cpu.h"

void rp_list_tiles_cpu(const rp_row_tree *tree, uint32_t run_count, uint32_t wanted_bands) {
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
  uint32_t next[RP_FEATURE_GROUPS + 1] = {0};
  for (uint32_t r = 0; r < job->batch.count; ++r) {
    if (splits[r].node != ROWPART_NO_NODE) ++next[rp_feature_group(&splits[r]) + 1];
  }
  for (int group = 0; group < RP_FEATURE_GROUPS; ++group) next[group + 1] += next[group];
  for (uint32_t r = 0; r < job->batch.count; ++r) {
    if (splits[r].node == ROWPART_NO_NODE) continue;
    tree->runs[next[rp_feature_group(&splits[r])]++] = rp_run_of_record(tree, &splits[r], r);
  }
  rp_list_tiles_cpu(tree, next[RP_FEATURE_GROUPS], rp_wanted_bands(job, RP_SPLIT_CPU_BAND_BYTES));
  return true;
}
