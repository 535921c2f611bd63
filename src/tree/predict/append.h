/* Appending a tree to a forest, and changing its leaves. Compiles as C and CUDA.
 *
 * An append stores the nodes past the forest's end, and raises the size only if all are good. */
#ifndef RP_TREE_PREDICT_APPEND_H
#define RP_TREE_PREDICT_APPEND_H

#include "tree/binning/cuts.h"
#include "tree/data/bounds.h"
#include "tree/predict/forest.h"

typedef struct rp_test_faults {
  rp_fault_kind feature, set, bin, numeric_set, flags;
} rp_test_faults;

typedef struct rp_tree_faults {
  rp_fault_kind node_count, left, right, shared_child;
  rp_fault_kind trees_full, nodes_full, set_words_full, values_full, no_tree, outputs, leaf_id;
} rp_tree_faults;

RP_EXTERN const rp_tree_faults rp_tree_fault_kinds;

/* `owner` is what has the features, and `pool` what has the set words. */
#define RP_TEST_FAULTS(status, subject, owner, pool)                                           \
  {                                                                                            \
    {status, subject, "feature", "is outside the " owner "'s feature count,"},                 \
        {status, subject, "set end", "is past the " pool "'s set_word_count,"},                \
        {status, subject, "bin", "is outside its feature's count of cuts,"},                   \
        {status, subject, "feature", "is tested by a category set, but its cuts are numeric"}, \
        {status, subject, "flags", "has a bit that is no ROWPART_SPLIT_ flag"},                \
  }

typedef struct rp_append_job {
  rp_latch latch;
  const rp_tree_faults *faults;
  const rp_test_faults *test_faults; /* each kind of caller words them for itself */
  rp_forest forest;
  rowpart_tree tree;
  int32_t output;
  bool has_values_by_id;      /* and only for its leaves */
  bool ignores_unknown_flags; /* as rowpart_apply_tree() always has */
  rp_cuts cuts;               /* `values` is NULL without them */
} rp_append_job;

/* 0 if the tree's own count is out of range. */
ROWPART_INLINE int32_t rp_usable_node_count(const rp_append_job *job) {
  const int32_t count = *job->tree.node_count;
  return 0 < count && count <= job->tree.max_nodes ? count : 0;
}

ROWPART_INLINE rp_fault rp_fault_of(const rp_fault_kind *kind, int64_t at, int64_t value,
                                    int64_t limit) {
  const rp_fault fault = {kind, at, value, limit};
  return fault;
}

ROWPART_INLINE void rp_raise_fault(rp_latch latch, rp_fault fault) {
  if (fault.kind) rp_raise(latch, fault.kind, fault.at, fault.value, fault.limit);
}

ROWPART_INLINE rp_fault rp_test_fault(const rp_append_job *job, const rowpart_split *split,
                                      int64_t at) {
  const rp_test_faults *faults = job->test_faults;
  const int64_t features = job->forest.features, words = job->tree.set_word_count;
  switch (rp_check_test_bounds(split, features, words)) {
    case RP_FEATURE_OUT_OF_BOUNDS:
      return rp_fault_of(&faults->feature, at, split->feature, features);
    case RP_SET_OUT_OF_BOUNDS: return rp_fault_of(&faults->set, at, rp_set_end(split), words);
    default: break;
  }
  if (rp_has_unknown_flags(split) && !job->ignores_unknown_flags)
    return rp_fault_of(&faults->flags, at, split->flags, RP_OMITTED);
  if (!job->cuts.values) return rp_fault_of(NULL, 0, 0, 0);
  const rp_layout *layout = &job->cuts.layout;
  if (split->flags & ROWPART_SPLIT_CATEGORICAL) {
    const bool is_numeric = !layout->traits[split->feature].categorical;
    return rp_fault_of(is_numeric ? &faults->numeric_set : NULL, at, split->feature, RP_OMITTED);
  }
  const int32_t bins = rp_bin_count(layout, split->feature);
  return rp_fault_of(split->bin >= bins ? &faults->bin : NULL, at, split->bin, bins);
}

/* Children come after their parent, so every walk ends. Each names its parent, so none has two. */
ROWPART_INLINE rp_fault rp_node_fault(const rp_append_job *job, int32_t count, int32_t at) {
  const rp_tree_faults *faults = job->faults;
  const rowpart_split split = job->tree.nodes[at].split;
  if (split.left == ROWPART_NO_NODE) return rp_fault_of(NULL, 0, 0, 0);
  if (split.left <= at || split.left >= count - 1) {
    return rp_fault_of(&faults->left, at, split.left, count - 1);
  }
  if (split.right != split.left + 1)
    return rp_fault_of(&faults->right, at, split.right, RP_OMITTED);
  for (int32_t child = split.left; !job->forest.borrows_tree && child <= split.right; ++child) {
    const int32_t parent = job->tree.nodes[child].parent;
    if (parent != at) return rp_fault_of(&faults->shared_child, at, child, parent);
  }
  return rp_test_fault(job, &split, at);
}

/* The set words that a good node needs the forest to keep. */
ROWPART_INLINE uint32_t rp_set_words_used(const rp_append_job *job, int32_t at) {
  const rowpart_split *split = &job->tree.nodes[at].split;
  const bool has_set = split->left != ROWPART_NO_NODE && split->flags & ROWPART_SPLIT_CATEGORICAL;
  return has_set && !job->forest.borrows_tree ? (uint32_t)rp_set_end(split) : 0;
}

ROWPART_INLINE rp_forest_size rp_size_before(const rp_append_job *job) {
  const rp_forest_size empty = {0, 0, 0, 0};
  return job->forest.borrows_tree ? empty : *job->forest.size;
}

ROWPART_INLINE rowpart_tree_entry rp_next_entry(const rp_append_job *job, int32_t count,
                                                uint32_t set_words) {
  const rp_forest_size size = rp_size_before(job);
  const rowpart_tree_entry entry = {size.nodes, size.set_words, size.values,      count,
                                    set_words,  job->output,    job->tree.outputs};
  return entry;
}

/* Why the tree cannot be appended, if it cannot. `first_bad` is the node count if all are good. */
ROWPART_INLINE rp_fault rp_tree_fault(const rp_append_job *job, const rowpart_tree_entry *entry,
                                      int32_t first_bad) {
  const rp_tree_faults *faults = job->faults;
  if (entry->node_count == 0) {
    return rp_fault_of(&faults->node_count, RP_OMITTED, *job->tree.node_count, job->tree.max_nodes);
  }
  if (first_bad < entry->node_count) return rp_node_fault(job, entry->node_count, first_bad);
  const rp_forest_size size = rp_size_before(job), capacity = job->forest.capacity;
  const int64_t nodes = capacity.nodes - size.nodes, words = capacity.set_words - size.set_words;
  if (size.trees == capacity.trees) {
    return rp_fault_of(&faults->trees_full, RP_OMITTED, size.trees + 1, capacity.trees);
  }
  if (entry->node_count > nodes) {
    return rp_fault_of(&faults->nodes_full, size.trees, entry->node_count, nodes);
  }
  const int64_t values = rp_value_count(entry->node_count, entry->outputs);
  if (values > capacity.values - size.values) {
    return rp_fault_of(&faults->values_full, size.trees, values, capacity.values - size.values);
  }
  return rp_fault_of(entry->set_word_count > words ? &faults->set_words_full : NULL, size.trees,
                     entry->set_word_count, words);
}

ROWPART_INLINE void rp_test_floats_instead(const rp_cuts *cuts, rowpart_split *split) {
  if (split->left == ROWPART_NO_NODE || split->flags & ROWPART_SPLIT_CATEGORICAL) return;
  const int64_t bin = split->bin;
  const bool is_own_bin = cuts->layout.traits[split->feature].categorical && bin >= 0;
  split->bin = 0; /* the bytes that a threshold does not cover */
  split->threshold = is_own_bin ? (float)(bin + 1) : rp_threshold_of(cuts, split->feature, bin);
  split->flags &= ~(uint32_t)ROWPART_SPLIT_OR_EQUAL;
}

ROWPART_INLINE void rp_store_node(const rp_append_job *job, const rowpart_tree_entry *entry,
                                  int32_t at) {
  const rp_forest *forest = &job->forest;
  rowpart_node node = job->tree.nodes[at];
  if (job->cuts.values) rp_test_floats_instead(&job->cuts, &node.split);
  if (!forest->borrows_tree) forest->nodes[entry->first_node + at] = node;
  forest->compact_nodes[entry->first_node + at] =
      rp_compact_node_of(&node, at, forest->tests_floats);
}

/* Whether rp_store_value() is needed. */
ROWPART_INLINE bool rp_stores_values(const rp_append_job *job) {
  return job->tree.outputs > 1 && !job->forest.borrows_tree;
}

ROWPART_INLINE void rp_store_value(const rp_append_job *job, const rowpart_tree_entry *entry,
                                   int64_t at, int32_t output) {
  const rowpart_split *split = &job->tree.nodes[at].split;
  const int64_t source = job->has_values_by_id ? split->node : at;
  const bool has_value = !job->has_values_by_id || split->left == ROWPART_NO_NODE;
  job->forest.values[entry->first_value + at * entry->outputs + output] =
      has_value ? job->tree.values[source * entry->outputs + output] : 0;
}

/* For one thread, once the others have read the size. */
ROWPART_INLINE void rp_count_tree(const rp_append_job *job, const rowpart_tree_entry *entry) {
  rp_forest_size size = rp_size_before(job);
  job->forest.trees[size.trees++] = *entry;
  size.nodes += entry->node_count;
  size.set_words += entry->set_word_count;
  size.values += rp_value_count(entry->node_count, entry->outputs);
  *job->forest.size = size;
}

/* ---- Leaf values ---- */

typedef struct rp_leaf_values_job {
  rp_latch latch;
  const rp_tree_faults *faults;
  rp_forest forest;
  int64_t tree;
  const float *values;
  int64_t id_count;
  int32_t outputs;
} rp_leaf_values_job;

ROWPART_INLINE rp_fault rp_tree_to_change_fault(const rp_leaf_values_job *job) {
  const int64_t number = rp_tree_number(&job->forest, job->tree), trees = job->forest.size->trees;
  if (number < 0 || number >= trees) {
    return rp_fault_of(&job->faults->no_tree, RP_OMITTED, job->tree, trees);
  }
  const int32_t outputs = job->forest.trees[number].outputs;
  return rp_fault_of(outputs != job->outputs ? &job->faults->outputs : NULL, number, outputs,
                     job->outputs);
}

ROWPART_INLINE const rowpart_tree_entry *rp_tree_to_change(const rp_leaf_values_job *job) {
  return &job->forest.trees[rp_tree_number(&job->forest, job->tree)];
}

/* `node` counts from the forest's first. */
ROWPART_INLINE rp_fault rp_leaf_fault(const rp_leaf_values_job *job, int64_t node) {
  const rowpart_split *split = &job->forest.nodes[node].split;
  const bool is_bad =
      split->left == ROWPART_NO_NODE && (split->node < 0 || split->node >= job->id_count);
  return rp_fault_of(is_bad ? &job->faults->leaf_id : NULL, job->tree, split->node, job->id_count);
}

ROWPART_INLINE void rp_set_leaf_value(const rp_leaf_values_job *job, const rowpart_tree_entry *tree,
                                      int64_t at, int32_t output) {
  const rp_forest *forest = &job->forest;
  rowpart_node *node = &forest->nodes[tree->first_node + at];
  if (node->split.left != ROWPART_NO_NODE) return;
  const float value = job->values[(int64_t)node->split.node * job->outputs + output];
  if (output == 0) forest->compact_nodes[tree->first_node + at].value = node->value = value;
  if (job->outputs > 1) forest->values[tree->first_value + at * job->outputs + output] = value;
}

typedef struct rp_splits_job rp_splits_job;

typedef struct rp_append_backend {
  rowpart_status (*append)(rowpart_context *context, const rp_append_job *job);
  rowpart_status (*set_leaf_values)(rowpart_context *context, const rp_leaf_values_job *job);
  rowpart_status (*build_tree)(rowpart_context *context, const rp_splits_job *job);
  /* Copies whole words from the host, with no wait. */
  rowpart_status (*upload)(rowpart_context *context, void *device, const void *host, size_t bytes);
} rp_append_backend;

RP_EXTERN const rp_append_backend rp_append_cpu, rp_append_cuda;

/* Copies the caller's view of a tree, and checks what the host can. */
RP_EXTERN rowpart_status rp_read_tree(rowpart_context *context, const rowpart_tree *given,
                                      rowpart_tree *tree);

/* Checks the options, and sets up a job whose tree tests what they imply, but has no nodes yet. */
RP_EXTERN rowpart_status rp_start_append(const rowpart_forest *forest,
                                         const rowpart_append_options *options, rp_append_job *job);

/* Refuses a tree of `outputs` from `output` on, unless the forest has them all. */
RP_EXTERN rowpart_status rp_check_outputs(const rowpart_forest *forest, int32_t output,
                                          int32_t outputs);

/* Refuses trees that test floats where the job expects bins, or the reverse. */
RP_EXTERN rowpart_status rp_check_tests(const rowpart_forest *forest, const rp_append_job *job,
                                        const char *owner, bool tests_floats);

/* Refuses a missing value that differs from the forest's, unless either is NaN. */
RP_EXTERN rowpart_status rp_check_missing_value(const rowpart_forest *forest, const char *owner,
                                                float value);

/* Makes room for the job's tree, and queues it. */
RP_EXTERN rowpart_status rp_finish_append(rowpart_forest *forest, rp_append_job *job);

#endif
