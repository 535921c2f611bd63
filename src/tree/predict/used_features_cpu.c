#include "tree/predict/used_features_cpu.h"

#include "common/cpu/threads_cpu.h"

rp_used_features rp_take_used_features(const rp_forest *forest, rp_arena *scratch) {
  const int64_t tested = rp_min(forest->features, forest->capacity.nodes / 2);
  rp_used_features used = {.most = (int32_t)rp_min(1 + tested, RP_PREDICT_CPU_USED_FEATURES)};
  while (1 << used.hash_bits < 4 * used.most) ++used.hash_bits;
  used.numbers = RP_TAKE(scratch, uint16_t, 1 << used.hash_bits);
  used.features = RP_TAKE(scratch, int32_t, used.most);
  used.absent_keys = RP_TAKE(scratch, uint32_t, used.most);
  used.nodes = RP_TAKE(scratch, rp_compact_node, forest->capacity.nodes);
  return used;
}

/* Too high for a compact node if the numbers have run out. */
static int32_t number_of(const rp_predict_job *job, rp_used_features *used, int32_t feature) {
  uint16_t *bucket = rp_bucket_of(used, feature);
  if (*bucket) return *bucket;
  if (used->count == used->most) return RP_MOST_COMPACT_FEATURES;
  used->features[used->count] = feature;
  used->absent_keys[used->count] = rp_absent_key(job, feature);
  return *bucket = (uint16_t)used->count++;
}

void rp_number_used_features(const rp_predict_job *job, rp_tree_range range,
                             rp_used_features *used) {
  memset(used->numbers, 0, sizeof *used->numbers << used->hash_bits);
  used->features[0] = 0;
  used->absent_keys[0] = 0;
  used->count = 1;
  for (const rowpart_tree_entry *tree = range.trees; tree < range.trees + range.count; ++tree) {
    for (int32_t at = 0; at < tree->node_count; ++at) {
      rowpart_node node = job->forest.nodes[tree->first_node + at];
      if (node.split.left != ROWPART_NO_NODE)
        node.split.feature = number_of(job, used, node.split.feature);
      used->nodes[tree->first_node + at] = rp_compact_node_of(&node, at, job->forest.tests_floats);
    }
  }
}
