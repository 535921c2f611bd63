/* Each thread takes a block of rows through all the trees, in one of two ways. */
#include "common/cpu/threads_cpu.h"
#include "common/cpu/vectors_cpu.h"
#include "tree/predict/predict.h"
#include "tree/predict/tuning.h"
#include "tree/predict/used_features_cpu.h"

#define NEVER_INLINE static __attribute__((noinline))

typedef struct blocks {
  const rp_predict_job *job;
  rp_tree_range range;
  uint32_t turns;
  int rows;        /* of each but the last */
  uint32_t *tiles; /* by thread */
  int64_t tile_keys;
  rp_used_features used; /* if the rows are sparse */
} blocks;

/* Calls a function with the job's format as a constant, so that it is compiled for each. */
#define FOR_FORMAT(function, job, ...)                                              \
  ((job)->format == RP_ROWS_BINS_8    ? function(job, RP_ROWS_BINS_8, __VA_ARGS__)  \
   : (job)->format == RP_ROWS_BINS_16 ? function(job, RP_ROWS_BINS_16, __VA_ARGS__) \
   : (job)->format == RP_ROWS_FLOATS  ? function(job, RP_ROWS_FLOATS, __VA_ARGS__)  \
   : (job)->format == RP_ROWS_DOUBLES ? function(job, RP_ROWS_DOUBLES, __VA_ARGS__) \
                                      : function(job, RP_ROWS_OTHER, __VA_ARGS__))

/* Adds a leaf of several outputs to a row's predictions. */
RP_ALWAYS_INLINE void add_vector(const rp_predict_job *job, const rowpart_tree_entry *tree,
                                 int64_t row, int32_t at) {
  const float *values = rp_leaf_values(&job->forest, tree, at);
  float *sums = rp_prediction_at(job, row, tree->output);
  const int64_t stride = job->prediction_strides[1], outputs = tree->outputs;
  if (stride == 1) {
#pragma omp simd
    for (int64_t k = 0; k < outputs; ++k) sums[k] = rp_add_floats(sums[k], values[k]);
  } else {
    for (int64_t k = 0; k < outputs; ++k)
      sums[k * stride] = rp_add_floats(sums[k * stride], values[k]);
  }
}

/* ---- From the matrix ----
 *
 * Each node divides its list of the rows in two. That keeps the node's test in registers, and
 * leaves no branch on a row's side. */

enum { MOST_LISTED_ROWS = 4096 };

/* The rows of a block that have reached a node, and as much room beside them. */
typedef struct row_list {
  int32_t at;
  int count;
  uint16_t *rows, *room;
} row_list;

/* Rows that go left fill the room from its start, and the others from its end. */
typedef struct division {
  int32_t left_child;
  uint16_t *left, *right; /* the next place on each side */
} division;

RP_ALWAYS_INLINE void place(division *sides, uint16_t row, ptrdiff_t goes_right) {
  *sides->left = *sides->right = row;
  sides->left += 1 - goes_right;
  sides->right -= goes_right;
}

RP_ALWAYS_INLINE division divide(const rp_predict_job *job, rp_row_format format,
                                 const rowpart_tree_entry *tree, rp_compact_node node,
                                 int64_t first, row_list list) {
  division sides = {list.at + node.to_left, list.room, list.room + list.count - 1};
  const uint16_t *row = list.rows, *end = list.rows + list.count;
  if (rp_stops_at(format, node)) {
    const rp_record_test record = rp_record_test_of(job, format, tree, list.at);
    sides.left_child = record.right - 1;
    for (; row < end; ++row) {
      place(&sides, *row, rp_child_by_record(job, format, &record, first + *row) == record.right);
    }
    return sides;
  }
  const uint32_t feature = rp_feature_of(node);
  const rp_coding coding = rp_coding_of(job, format, feature);
  if (coding.is_float) {
    for (; row < end; ++row) {
      const uint32_t key = rp_key_of_code(coding, rp_code_at(job, format, first + *row, feature));
      place(&sides, *row, rp_goes_right(node, key));
    }
    return sides;
  }
  // Quicker than a key for each row: the missing code matters only if it would go the wrong way.
  const int64_t missing_left = node.column % 2, last_left = node.threshold - missing_left;
  const bool flips = coding.has_missing_bin && (coding.missing_bin > last_left) == missing_left;
  const int64_t flipped = flips ? (int64_t)coding.missing_bin : -1;
  for (; row < end; ++row) {
    const int64_t bin = rp_code_at(job, format, first + *row, feature);
    place(&sides, *row, (bin > last_left) != (bin == flipped));
  }
  return sides;
}

/* Calls itself for the shorter list only, so at most 12 deep. */
static void walk_list(const blocks *all, int32_t number, int64_t first, row_list list) {
  const rp_predict_job job = *all->job; /* a copy, which no store can alias */
  const rowpart_tree_entry tree = all->range.trees[number];
  const rp_compact_node *nodes = job.forest.compact_nodes + tree.first_node;
  while (nodes[list.at].column != RP_LEAF_COLUMN) {
    const division made = FOR_FORMAT(divide, &job, &tree, nodes[list.at], first, list);
    const int lefts = (int)(made.left - list.room);
    const row_list left = {made.left_child, lefts, list.room, list.rows};
    const row_list right = {left.at + 1, list.count - lefts, list.room + lefts, list.rows + lefts};
    const row_list shorter = left.count < right.count ? left : right;
    list = left.count < right.count ? right : left;
    if (shorter.count) walk_list(all, number, first, shorter);
  }
  const float value = nodes[list.at].value;
  for (int i = 0; job.predictions && tree.outputs > 1 && i < list.count; ++i) {
    add_vector(&job, &tree, first + list.rows[i], list.at);
  }
  for (int i = 0; job.predictions && tree.outputs == 1 && i < list.count; ++i) {
    float *prediction = rp_prediction_at(&job, first + list.rows[i], tree.output);
    *prediction = rp_add_floats(*prediction, value);
  }
  for (int i = 0; job.leaves && i < list.count; ++i) {
    rp_store_leaf(&job, all->range, number, first + list.rows[i], list.at);
  }
}

static void walk_block(void *state, int64_t block, int thread) {
  (void)thread;
  const blocks *all = state;
  const int64_t first = block * all->rows;
  uint16_t rows[MOST_LISTED_ROWS], room[MOST_LISTED_ROWS];
  const row_list root = {0, (int)rp_min(all->rows, all->job->matrix.rows - first), rows, room};
  for (int32_t number = 0; number < all->range.count; ++number) {
    for (int i = 0; i < root.count; ++i) rows[i] = (uint16_t)i;
    walk_list(all, number, first, root);
  }
}

/* ---- From a tile ----
 *
 * A *group* of rows steps down a tree together, which hides the latency of each row's loads. Its
 * keys lie as [column][row], so each feature is there twice: as it is, and with 1 added. Groups of
 * 8 and of 32 rows were slower, and so were AVX2's gathers. */

enum { GROUP_ROWS = 16, FEATURE_KEYS = 2 * GROUP_ROWS, TOP_NODES = 7 };

typedef struct group {
  uint32_t *keys;
  int64_t first; /* row */
  int count;     /* a short group of dense rows repeats its last */
} group;

static int64_t group_keys(int64_t features) { return (features + 1) * FEATURE_KEYS; }

RP_ALWAYS_INLINE void stage_group(const rp_predict_job *job, rp_row_format format, group rows) {
  uint32_t *restrict keys = rows.keys;
  const int32_t features = job->forest.features;
  memset(keys, 0, FEATURE_KEYS * sizeof *keys);
  keys += FEATURE_KEYS;
  for (int i = 0; i < GROUP_ROWS; ++i) {
    const int64_t row = rows.first + rp_min(i, rows.count - 1);
    for (int32_t feature = 0; feature < features; ++feature) {
      keys[feature * FEATURE_KEYS + i] = rp_code_at(job, format, row, feature);
    }
  }
  // Codes become keys in a pass of their own, which vectorises.
  for (int32_t feature = 0; feature < features; ++feature, keys += FEATURE_KEYS) {
    const rp_coding coding = rp_coding_of(job, format, feature);
#pragma omp simd
    for (int i = 0; i < GROUP_ROWS; ++i) {
      keys[i] = rp_key_of_code(coding, keys[i]);
      keys[GROUP_ROWS + i] = keys[i] + 1;
    }
  }
}

/* A tile of sparse rows starts with every entry absent. Each group puts its entries in, and takes
 * them out after its walks, so that a row's time follows its entries. */
static void clear_tile(void *state, int64_t tile, int thread) {
  (void)thread;
  const blocks *all = state;
  uint32_t *keys = all->tiles + tile * all->tile_keys;
  for (int staged = 0; staged < all->rows; staged += GROUP_ROWS) {
    memset(keys, 0, FEATURE_KEYS * sizeof *keys);
    keys += FEATURE_KEYS;
    for (int32_t number = 0; number < all->used.count; ++number, keys += FEATURE_KEYS) {
      const uint32_t absent = all->used.absent_keys[number];
      for (int i = 0; i < FEATURE_KEYS; ++i) keys[i] = absent + (i >= GROUP_ROWS);
    }
  }
}

RP_ALWAYS_INLINE void set_entries(const rp_predict_job *job, rp_used_features used, group rows,
                                  bool are_present) {
  for (int i = 0; i < rows.count; ++i) {
    const int64_t end = rp_row_offset(&job->matrix, rows.first + i + 1);
    for (int64_t entry = rp_row_offset(&job->matrix, rows.first + i); entry < end; ++entry) {
      const int32_t number = *rp_bucket_of(&used, job->matrix.columns[entry]);
      uint32_t *keys = rows.keys + (size_t)(1 + number) * FEATURE_KEYS + i;
      keys[0] =
          are_present ? rp_entry_key(job, entry, used.features[number]) : used.absent_keys[number];
      keys[GROUP_ROWS] = keys[0] + 1;
    }
  }
}

/* The distance to the next node of the group's row `i`. */
RP_ALWAYS_INLINE size_t step(const rp_compact_node *node, const uint32_t *keys, int i) {
  return (size_t)node->to_left + (keys[(size_t)node->column * GROUP_ROWS + i] > node->threshold);
}

/* Takes a group to its leaves, through nodes that need their records. */
RP_ALWAYS_INLINE void step_by_records(const rp_predict_job *job, rp_row_format format,
                                      const rowpart_tree_entry *tree, const group *rows,
                                      const rp_compact_node **at) {
  const rp_compact_node *root = job->forest.compact_nodes + tree->first_node;
  uint32_t states;
  do {
    unsigned waiting = 0; /* a bit for each row, since a branch for each would be hard to predict */
    for (int i = 0; i < GROUP_ROWS; ++i)
      waiting |= (unsigned)(at[i]->state == RP_RECORD_COLUMN) << i;
    for (; waiting; waiting &= waiting - 1) {
      const int i = __builtin_ctz(waiting);
      const rp_record_test record = rp_record_test_of(job, format, tree, (int32_t)(at[i] - root));
      const int64_t row = rows->first + rp_min(i, rows->count - 1);
      const uint32_t *keys = rows->keys + FEATURE_KEYS + i;
      at[i] =
          root + (format == RP_ROWS_OTHER && job->matrix.row_offsets
                      ? rp_child_by_record(job, format, &record, row)
                      : rp_staged_child_by_record(job, format, &record, row, keys, FEATURE_KEYS));
    }
    states = 0;
    for (int i = 0; i < GROUP_ROWS; ++i) {
      at[i] += step(at[i], rows->keys, i);
      states |= at[i]->state;
    }
  } while (states != RP_LEAF_COLUMN);
}

/* The rest of a walk that needs records or stores leaves. */
NEVER_INLINE void finish_walk(const blocks *all, int32_t number, const group *rows,
                              const rp_compact_node **at) {
  const rp_predict_job *job = all->job;
  const rowpart_tree_entry *tree = &all->range.trees[number];
  const rp_compact_node *root = job->forest.compact_nodes + tree->first_node;
  FOR_FORMAT(step_by_records, job, tree, rows, at);
  for (int i = 0; job->leaves && i < rows->count; ++i) {
    rp_store_leaf(job, all->range, number, rows->first + i, (int32_t)(at[i] - root));
  }
}

/* Adds the value of each row's leaf to its sum, or a vector to its predictions. */
RP_ALWAYS_INLINE void walk_group(const blocks *all, int32_t number, const group *rows,
                                 float *sums) {
  const rowpart_tree_entry *tree = &all->range.trees[number];
  const rp_compact_node *root = all->job->forest.compact_nodes + tree->first_node;
  const uint32_t *keys = rows->keys;

  // The first nodes test the whole group as a vector, and move the rows that are there.
  uint32_t top[GROUP_ROWS] = {0};
  for (uint32_t node = 0; node < TOP_NODES && node < (uint32_t)tree->node_count; ++node) {
#pragma omp simd
    for (int i = 0; i < GROUP_ROWS; ++i)
      top[i] += (uint32_t)step(root + node, keys, i) & -(uint32_t)(top[i] == node);
  }
  // From here on `at` is only indexed by constants, so that it can stay in registers.
  const rp_compact_node *at[GROUP_ROWS];
#pragma GCC unroll GROUP_ROWS
  for (int i = 0; i < GROUP_ROWS; ++i) at[i] = root + top[i];
  uint32_t states;
  do {
    states = 0;
#pragma GCC unroll GROUP_ROWS
    for (int i = 0; i < GROUP_ROWS; ++i) {
      at[i] += step(at[i], keys, i);
      states |= at[i]->state;
    }
  } while (states > RP_RECORD_COLUMN);

  if (states == RP_LEAF_COLUMN && !all->job->leaves && tree->outputs == 1) {
#pragma GCC unroll GROUP_ROWS
    for (int i = 0; i < GROUP_ROWS; ++i) sums[i] += at[i]->value;
    return;
  }
  const rp_compact_node *stopped[GROUP_ROWS];
#pragma GCC unroll GROUP_ROWS
  for (int i = 0; i < GROUP_ROWS; ++i) stopped[i] = at[i];
  if (states != RP_LEAF_COLUMN || all->job->leaves) finish_walk(all, number, rows, stopped);
  for (int i = 0; all->job->predictions && tree->outputs > 1 && i < rows->count; ++i) {
    add_vector(all->job, tree, rows->first + i, (int32_t)(stopped[i] - root));
  }
  for (int i = 0; i < GROUP_ROWS; ++i) sums[i] += stopped[i]->value;
}

NEVER_INLINE RP_FOR_AVX2 void walk_group_avx2(const blocks *all, int32_t number, const group *rows,
                                              float *sums) {
  walk_group(all, number, rows, sums);
}

NEVER_INLINE void walk_group_portably(const blocks *all, int32_t number, const group *rows,
                                      float *sums) {
  walk_group(all, number, rows, sums);
}

static void walk_groups(const blocks *all, int32_t number, const group *groups, int count,
                        float *sums) {
  for (int i = 0; i < count; ++i, sums += GROUP_ROWS)
    (rp_has_avx2() ? walk_group_avx2 : walk_group_portably)(all, number, &groups[i], sums);
}

static void walk_tile(void *state, int64_t block, int thread) {
  const blocks *all = state;
  const rp_predict_job job = *all->job; /* a copy, which no store can alias */
  const int64_t first = block * all->rows;
  const int rows = (int)rp_min(all->rows, job.matrix.rows - first);
  group groups[RP_PREDICT_CPU_TILE_ROWS / GROUP_ROWS];
  int count = 0;
  for (int staged = 0; staged < rows; staged += GROUP_ROWS, ++count) {
    uint32_t *keys = all->tiles + thread * all->tile_keys + count * group_keys(job.forest.features);
    groups[count] = (group){keys, first + staged, (int)rp_min(GROUP_ROWS, rows - staged)};
    if (job.matrix.row_offsets) {
      set_entries(&job, all->used, groups[count], true);
    } else {
      FOR_FORMAT(stage_group, &job, groups[count]);
    }
  }

  float sums[RP_PREDICT_CPU_TILE_ROWS] = {0};
  const int summed_rows = job.predictions ? rows : 0;
  for (int32_t position = 0; position < all->range.count;) {
    int32_t number = rp_tree_in_order(all->range, all->turns, position);
    if (all->range.trees[number].outputs > 1) { /* it adds to the predictions itself */
      walk_groups(all, number, groups, count, sums);
      ++position;
      continue;
    }
    const int32_t output = all->range.trees[number].output;
    for (int i = 0; i < summed_rows; ++i) sums[i] = *rp_prediction_at(&job, first + i, output);
    do {
      walk_groups(all, number, groups, count, sums);
      if (++position == all->range.count) break;
      number = rp_tree_in_order(all->range, all->turns, position);
    } while (all->range.trees[number].output == output && all->range.trees[number].outputs == 1);
    // Adding -0 changes no number, and turns any NaN into the GPU's.
    for (int i = 0; i < summed_rows; ++i)
      *rp_prediction_at(&job, first + i, output) = rp_add_floats(sums[i], -0.0f);
  }
  for (int i = 0; job.matrix.row_offsets && i < count; ++i)
    set_entries(&job, all->used, groups[i], false);
}

/* The groups of a thread's tile: as many as its `share` of the rows needs, and as fit. */
static int64_t tile_groups(int64_t features, int64_t share) {
  const int64_t fitting =
      RP_PREDICT_CPU_TILE_BYTES / (int64_t)sizeof(uint32_t) / group_keys(features);
  return rp_min(fitting, (rp_min(share, RP_PREDICT_CPU_TILE_ROWS) + GROUP_ROWS - 1) / GROUP_ROWS);
}

/* Turns the job into one on the used features, unless its rows are too few to pay for that. */
static bool stage_sparse(blocks *all, rp_predict_job *job, int threads, int64_t share) {
  const rowpart_tree_entry *first = all->range.trees, *last = first + all->range.count - 1;
  const int64_t nodes = last->first_node + last->node_count - first->first_node;
  if (job->matrix.rows < nodes / all->range.count / RP_PREDICT_CPU_NUMBERED_NODES_PER_WALK)
    return false;
  rp_number_used_features(job, all->range, &all->used);
  job->forest.features = all->used.count;
  job->forest.compact_nodes = all->used.nodes;
  all->rows = (int)rp_max(1, tile_groups(all->used.count, share)) * GROUP_ROWS;
  rp_parallel_for(threads, threads, clear_tile, all);
  return true;
}

static rowpart_status predict(rowpart_context *context, const void *checked_job,
                              rp_arena *scratch) {
  rp_predict_job job = *(const rp_predict_job *)checked_job;
  const int64_t rows = job.matrix.rows;
  const int64_t walks = rp_min(rows, 1 << 24) * job.most_trees;
  const int threads = rp_threads_for(walks * RP_PREDICT_CPU_ELEMENTS_PER_WALK, context->threads);
  const int64_t share = rows / threads + 1, groups = tile_groups(job.forest.features, share);
  blocks all = {.job = &job, .rows = (int)rp_min(share, MOST_LISTED_ROWS)};
  const bool is_sparse = job.matrix.row_offsets;
  bool stages = is_sparse ? job.most_trees >= RP_PREDICT_FEWEST_STAGED_TREES
                          : rp_is_worth_staging(&job) && groups > 0;
  if (stages && is_sparse) {
    all.used = rp_take_used_features(&job.forest, scratch);
    all.tile_keys = rp_max(RP_PREDICT_CPU_TILE_BYTES / sizeof(uint32_t), group_keys(all.used.most));
  } else if (stages) {
    all.rows = (int)groups * GROUP_ROWS;
    all.tile_keys = groups * group_keys(job.forest.features);
  }
  all.tiles = RP_TAKE(scratch, uint32_t, threads * all.tile_keys);
  if (!scratch->base) return ROWPART_OK;
  all.range = rp_range_of(&job, true);
  if (all.range.count == 0) return ROWPART_OK;
  all.turns = job.forest.outputs;
  for (int32_t number = 0; all.turns > 1 && number < all.range.count; ++number) {
    if (!rp_is_in_turn(all.range, all.turns, number)) all.turns = 1;
  }
  if (stages && is_sparse) stages = stage_sparse(&all, &job, threads, share);
  rp_parallel_for(threads, (rows + all.rows - 1) / all.rows, stages ? walk_tile : walk_block, &all);
  return ROWPART_OK;
}

const rp_predict_backend rp_predict_cpu = {predict};
