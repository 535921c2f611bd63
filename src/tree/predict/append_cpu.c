#include "tree/predict/splits.h"

static rowpart_status append(rowpart_context *context, const rp_append_job *job) {
  (void)context;
  if (rp_is_latched(job->latch)) return ROWPART_OK;
  const int32_t count = rp_usable_node_count(job);
  int32_t first_bad = 0;
  uint32_t set_words = 0;
  for (; first_bad < count && !rp_node_fault(job, count, first_bad).kind; ++first_bad) {
    const uint32_t used = rp_set_words_used(job, first_bad);
    if (used > set_words) set_words = used;
  }
  const rowpart_tree_entry entry = rp_next_entry(job, count, set_words);
  rp_raise_fault(job->latch, rp_tree_fault(job, &entry, first_bad));
  if (rp_is_latched(job->latch)) return ROWPART_OK;

  for (int32_t at = 0; at < count; ++at) rp_store_node(job, &entry, at);
  for (uint32_t i = 0; i < set_words; ++i) {
    job->forest.set_words[entry.first_set_word + i] = job->tree.set_words[i];
  }
  for (int32_t at = 0; rp_stores_values(job) && at < count; ++at) {
    for (int32_t output = 0; output < entry.outputs; ++output)
      rp_store_value(job, &entry, at, output);
  }
  rp_count_tree(job, &entry);
  return ROWPART_OK;
}

static rowpart_status set_leaf_values(rowpart_context *context, const rp_leaf_values_job *job) {
  (void)context;
  rp_raise_fault(job->latch, rp_tree_to_change_fault(job));
  if (rp_is_latched(job->latch)) return ROWPART_OK;
  const rowpart_tree_entry *tree = rp_tree_to_change(job);
  for (int32_t at = 0; at < tree->node_count; ++at)
    rp_raise_fault(job->latch, rp_leaf_fault(job, tree->first_node + at));
  if (rp_is_latched(job->latch)) return ROWPART_OK;
  for (int32_t at = 0; at < tree->node_count; ++at) {
    for (int32_t output = 0; output < job->outputs; ++output)
      rp_set_leaf_value(job, tree, at, output);
  }
  return ROWPART_OK;
}

static rowpart_status build_tree(rowpart_context *context, const rp_splits_job *job) {
  (void)context;
  rp_build_tree(job);
  return ROWPART_OK;
}

const rp_append_backend rp_append_cpu = {append, set_leaf_values, build_tree, rowpart_copy};
