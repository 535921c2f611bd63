#include "boosting/grow.h"

#include "boosting/device_array.h"
#include "support/heap.h"

struct grower {
  rowpart_context *context;
  const binned_table *binned;
  tree_options options;
  rowpart_matrix matrix;
  rowpart_layout *layout;
  rowpart_partitioner *partitioner;
  int32_t batch_limit; /* the most histograms in one array */

  device_array codes, missing_bins, counts, scale, leaf_values;
  device_array histograms, parent_histograms, nodes, parent_indices, candidates;

  /* The tree being grown. */
  const rowpart_pair *pairs;
  tree *grown;
  int32_t hessian_shift;
};

/* The nodes of one depth, whose ids are first to first + count - 1. The arrays are in the order of
 * the level's histograms: the smaller child of each split, then the larger child of each. */
typedef struct level {
  int32_t first, count;
  int32_t *nodes;
  rowpart_candidate *best;
  int32_t *parent_indices; /* by split, into the level above; NULL if its histograms are gone */
} level;

static level new_level(int32_t first, int32_t count) {
  return (level){first, count, NEW_ARRAY(int32_t, count), NEW_ARRAY(rowpart_candidate, count),
                 NULL};
}

static void free_level(level *done) {
  free(done->nodes);
  free(done->best);
  free(done->parent_indices);
}

static size_t histogram_bytes(const grower *self) {
  return (size_t)rowpart_layout_entries(self->layout) * sizeof(rowpart_sums);
}

rowpart_status create_grower(rowpart_context *context, const binned_table *binned,
                             const tree_options *options, grower **made) {
  grower *self = *made = NEW_ARRAY(grower, 1);
  *self = (grower){.context = context, .binned = binned, .options = *options};

  rowpart_features features;
  rowpart_features_init(&features, binned->bin_counts, binned->features);
  TRY(rowpart_layout_create(context, &features, &self->layout));
  const size_t fitting = options->histogram_bytes / histogram_bytes(self);
  self->batch_limit = fitting < 2 ? 2 : (int32_t)fitting;

  TRY(upload_array(context, &self->codes, binned->codes, code_bytes(binned)));
  TRY(upload_array(context, &self->missing_bins, binned->missing_bins,
                   binned->features * sizeof(int64_t)));
  rowpart_matrix_init(&self->matrix, self->codes.data, binned->encoding, binned->rows,
                      binned->features);
  self->matrix.missing_bins = self->missing_bins.data;
  TRY(reserve_array(context, &self->counts, sizeof(rowpart_exponent_counts)));
  TRY(reserve_array(context, &self->scale, sizeof(rowpart_scale)));

  rowpart_partitioner_options partitioning;
  rowpart_partitioner_options_init(&partitioning);
  partitioning.positions = false;
  return rowpart_partitioner_create(context, binned->rows, &partitioning, &self->partitioner);
}

void destroy_grower(grower *self) {
  const device_array arrays[] = {self->codes,
                                 self->missing_bins,
                                 self->counts,
                                 self->scale,
                                 self->leaf_values,
                                 self->histograms,
                                 self->parent_histograms,
                                 self->nodes,
                                 self->parent_indices,
                                 self->candidates};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; ++i) {
    rowpart_free(self->context, arrays[i].data);
  }
  rowpart_partitioner_destroy(self->partitioner);
  rowpart_layout_destroy(self->layout);
  free(self);
}

static rowpart_histograms histogram_range(const grower *self, int32_t first, int32_t count) {
  rowpart_sums *sums = self->histograms.data;
  rowpart_histograms batch;
  rowpart_histograms_init(&batch, self->layout, self->scale.data,
                          sums + first * rowpart_layout_entries(self->layout), count);
  batch.nodes = (int32_t *)self->nodes.data + first;
  return batch;
}

/* Finds the best candidates of `count` nodes of the level. */
static rowpart_status rank_nodes(grower *self, level *current, int32_t first, int32_t count) {
  rowpart_context *context = self->context;
  TRY(reserve_array(context, &self->histograms, count * histogram_bytes(self)));
  TRY(reserve_array(context, &self->candidates, count * sizeof(rowpart_candidate)));
  TRY(upload_array(context, &self->nodes, current->nodes + first, count * sizeof(int32_t)));

  const bool subtracts = current->parent_indices && count == current->count;
  const rowpart_histograms built = histogram_range(self, 0, subtracts ? count / 2 : count);
  TRY(rowpart_build_histograms(&built, self->partitioner, &self->matrix, self->pairs));
  if (subtracts) {
    const rowpart_histograms siblings = histogram_range(self, count / 2, count / 2);
    const size_t parent_count = self->parent_histograms.capacity / histogram_bytes(self);
    TRY(upload_array(context, &self->parent_indices, current->parent_indices,
                     count / 2 * sizeof(int32_t)));
    TRY(rowpart_subtract_histograms(&siblings, self->parent_histograms.data, (int64_t)parent_count,
                                    self->parent_indices.data, built.sums));
  }

  const rowpart_histograms all = histogram_range(self, 0, count);
  TRY(rowpart_rank_splits(&all, 1, &self->options.ranking, self->candidates.data, NULL));
  return rowpart_download(context, current->best + first, self->candidates.data,
                          count * sizeof(rowpart_candidate));
}

static rowpart_status rank_level(grower *self, level *current) {
  const device_array outdated = self->parent_histograms;
  self->parent_histograms = self->histograms;
  self->histograms = outdated;
  for (int32_t first = 0; first < current->count; first += self->batch_limit) {
    const int32_t rest = current->count - first;
    TRY(rank_nodes(self, current, first, rest < self->batch_limit ? rest : self->batch_limit));
  }
  return ROWPART_OK;
}

static int32_t add_leaf(grower *self, int32_t parent, float weight, int64_t hessian) {
  return add_node(self->grown,
                  (node){.parent = parent,
                         .left = ROWPART_NO_NODE,
                         .value = weight * self->options.eta,
                         .weight = weight,
                         .hessian = (float)ldexp((double)hessian, -self->hessian_shift)});
}

static bool is_worth_splitting(const grower *self, const rowpart_candidate *best) {
  return best->gain > 1e-6f && best->gain >= self->options.gamma;
}

/* Records the split in the tree, and returns it as the partitioner takes it. */
static rowpart_split split_node(grower *self, const rowpart_candidate *best) {
  rowpart_split split = best->split;
  split.left = add_leaf(self, split.node, best->left_weight, best->left.hessian);
  split.right = add_leaf(self, split.node, best->right_weight, best->right.hessian);
  node *parent = &self->grown->nodes[split.node];
  parent->left = split.left;
  parent->feature = split.feature;
  parent->missing_left = split.flags & ROWPART_SPLIT_MISSING_LEFT;
  parent->value = threshold_of(self->binned, split.feature, split.bin);
  parent->gain = best->gain;
  return split;
}

static rowpart_status partition_rows(grower *self, const rowpart_split *splits, int32_t count) {
  if (self->grown->count > rowpart_partitioner_max_nodes(self->partitioner)) {
    TRY(rowpart_partitioner_reserve(self->partitioner, self->grown->capacity));
  }
  rowpart_batch batch;
  rowpart_batch_init(&batch, splits, count, ROWPART_MEMORY_HOST);
  return rowpart_partitioner_split(self->partitioner, &batch, &self->matrix);
}

/* Splits the level's nodes by rising id, and replaces it with the level of their children. */
static rowpart_status descend(grower *self, level *current) {
  int32_t *index_of = NEW_ARRAY(int32_t, current->count), split_count = 0;
  for (int32_t index = 0; index < current->count; ++index) {
    index_of[current->nodes[index] - current->first] = index;
    split_count += is_worth_splitting(self, &current->best[index]);
  }
  level next = new_level((int32_t)self->grown->count, 2 * split_count);
  if (current->count <= self->batch_limit) next.parent_indices = NEW_ARRAY(int32_t, split_count);

  rowpart_split *splits = NEW_ARRAY(rowpart_split, split_count);
  for (int32_t offset = 0, i = 0; offset < current->count; ++offset) {
    const rowpart_candidate *best = &current->best[index_of[offset]];
    if (!is_worth_splitting(self, best)) continue;
    splits[i] = split_node(self, best);
    const bool left_is_smaller = best->left.hessian <= best->right.hessian;
    next.nodes[i] = left_is_smaller ? splits[i].left : splits[i].right;
    next.nodes[split_count + i] = left_is_smaller ? splits[i].right : splits[i].left;
    if (next.parent_indices) next.parent_indices[i] = index_of[offset];
    ++i;
  }
  const rowpart_status status = partition_rows(self, splits, split_count);
  free(splits);
  free(index_of);
  free_level(current);
  *current = next;
  return status;
}

static rowpart_status grow_levels(grower *self, level *current) {
  const int64_t max_depth = self->options.max_depth ? self->options.max_depth : INT64_MAX;
  for (int64_t depth = 0; depth < max_depth && current->count > 0; ++depth) {
    TRY(rank_level(self, current));
    if (depth == 0) {
      const rowpart_candidate *root = current->best;
      add_leaf(self, ROWPART_NO_NODE, root->weight, root->left.hessian + root->right.hessian);
    }
    TRY(descend(self, current));
  }
  return ROWPART_OK;
}

static rowpart_status start_tree(grower *self) {
  const int64_t rows = self->binned->rows;
  TRY(rowpart_partitioner_reset(self->partitioner, rows, 0));
  TRY(rowpart_count_exponents(self->partitioner, self->pairs, rows, self->counts.data));
  TRY(rowpart_choose_scale(self->context, self->counts.data, self->scale.data));
  rowpart_scale scale;
  TRY(rowpart_download(self->context, &scale, self->scale.data, sizeof scale));
  self->hessian_shift = scale.hessian_shift;
  return ROWPART_OK;
}

static rowpart_status add_leaf_values(grower *self, float *margins) {
  const int64_t count = self->grown->count;
  float *values = NEW_ARRAY(float, count);
  for (int64_t id = 0; id < count; ++id) values[id] = self->grown->nodes[id].value;
  const rowpart_status status =
      upload_array(self->context, &self->leaf_values, values, count * sizeof *values);
  free(values);
  TRY(status);
  return rowpart_partitioner_add_leaf_values(self->partitioner, self->leaf_values.data, count,
                                             margins, self->binned->rows, 1);
}

rowpart_status grow_tree(grower *self, const rowpart_pair *pairs, float *margins, tree *grown) {
  self->pairs = pairs;
  self->grown = grown;
  TRY(start_tree(self));
  level current = new_level(0, 1);
  const rowpart_status status = grow_levels(self, &current);
  free_level(&current);
  TRY(status);
  return add_leaf_values(self, margins);
}
