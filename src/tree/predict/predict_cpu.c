/* Each thread takes a block of rows through all the trees, in one of two ways. */
#include "common/cpu/threads_cpu.h"
#include "tree/predict/predict.h"
#include "tree/predict/tuning.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef struct blocks {
  const rp_predict_job *job;
  rp_tree_range range;
  int rows;        /* of each but the last */
  uint32_t *tiles; /* by thread */
  int64_t tile_keys;
} blocks;

/* Calls a function with the job's format as a constant, so that it is compiled for each. */
#define FOR_FORMAT(function, job, ...)                                              \
  ((job)->format == RP_ROWS_BINS_8    ? function(job, RP_ROWS_BINS_8, __VA_ARGS__)  \
   : (job)->format == RP_ROWS_BINS_16 ? function(job, RP_ROWS_BINS_16, __VA_ARGS__) \
   : (job)->format == RP_ROWS_FLOATS  ? function(job, RP_ROWS_FLOATS, __VA_ARGS__)  \
   : (job)->format == RP_ROWS_DOUBLES ? function(job, RP_ROWS_DOUBLES, __VA_ARGS__) \
                                      : function(job, RP_ROWS_OTHER, __VA_ARGS__))

ALWAYS_INLINE void add_value(const rp_predict_job *job, int64_t row, int32_t output, float value) {
  float *prediction = rp_prediction_at(job, row, output);
  *prediction = rp_add_floats(*prediction, value);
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

typedef struct division {
  int32_t left_child;
  int lefts;
} division;

/* Puts the rows that go left at the start of the room, and the others at its end. */
ALWAYS_INLINE division divide(const rp_predict_job *job, rp_row_format format,
                              const rowpart_tree_entry *tree, rp_compact_node node, int64_t first,
                              row_list list) {
  uint16_t *left = list.room, *right = list.room + list.count - 1;
#define DIVIDE(test)                     \
  for (int i = 0; i < list.count; ++i) { \
    const uint16_t row = list.rows[i];   \
    const ptrdiff_t goes_right = (test); \
    *left = *right = row;                \
    left += 1 - goes_right;              \
    right -= goes_right;                 \
  }
  if (rp_needs_record(format, node)) {
    const rp_record_test record = rp_record_test_of(job, tree, list.at);
    DIVIDE(rp_child_by_record(job, format, &record, first + row) == record.right)
    return (division){record.right - 1, (int)(left - list.room)};
  }
  DIVIDE(rp_step(node, rp_key_at(job, format, first + row, rp_feature_of(node))) - node.to_left)
  return (division){list.at + node.to_left, (int)(left - list.room)};
}

/* Calls itself for the shorter list only, so at most 12 deep. */
static void walk_list(const blocks *all, int32_t number, int64_t first, row_list list) {
  const rp_predict_job job = *all->job; /* a copy, which no store can alias */
  const rowpart_tree_entry tree = all->range.trees[number];
  const rp_compact_node *nodes = job.forest.compact_nodes + tree.first_node;
  while (nodes[list.at].column != RP_LEAF_COLUMN) {
    const division made = FOR_FORMAT(divide, &job, &tree, nodes[list.at], first, list);
    const int lefts = made.lefts;
    const row_list left = {made.left_child, lefts, list.room, list.rows};
    const row_list right = {left.at + 1, list.count - lefts, list.room + lefts, list.rows + lefts};
    const row_list shorter = left.count < right.count ? left : right;
    list = left.count < right.count ? right : left;
    if (shorter.count) walk_list(all, number, first, shorter);
  }
  const float value = nodes[list.at].value;
  for (int i = 0; job.predictions && i < list.count; ++i) {
    add_value(&job, first + list.rows[i], tree.output, value);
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
 * keys lie as [column][row], so each feature is there twice: as it is, and with 1 added. */

enum { GROUP_ROWS = 8 };

static int64_t group_keys(const rp_predict_job *job) {
  return 2 * (job->forest.features + INT64_C(1)) * GROUP_ROWS;
}

/* A short group repeats its last row. */
ALWAYS_INLINE void stage_group(const rp_predict_job *job, rp_row_format format, int64_t first,
                               int count, uint32_t *restrict keys) {
  enum { STRIDE = 2 * GROUP_ROWS };
  const int32_t features = job->forest.features;
  for (int i = 0; i < GROUP_ROWS; ++i) {
    const int64_t row = first + rp_min(i, count - 1);
    keys[i] = 0;
    if (format == RP_ROWS_OTHER && job->matrix.row_offsets) {
      rp_stage_sparse_row(job, row, keys + STRIDE + i, STRIDE);
      continue;
    }
    for (int32_t feature = 0; feature < features; ++feature) {
      keys[(feature + 1) * STRIDE + i] = rp_key_at(job, format, row, feature);
    }
  }
  for (uint32_t *pair = keys; pair <= keys + features * STRIDE; pair += STRIDE) {
    for (int i = 0; i < GROUP_ROWS; ++i) pair[GROUP_ROWS + i] = pair[i] + 1;
  }
}

/* Steps until every row has stopped. True if all are then at leaves. */
ALWAYS_INLINE bool step_group(const rp_compact_node *nodes, const uint32_t *keys, size_t *at) {
  for (uint32_t moves = 1; moves;) {
    moves = 0;
#pragma GCC unroll 8
    for (int i = 0; i < GROUP_ROWS; ++i) {
      const rp_compact_node *node = &nodes[at[i]];
      moves |= node->to_left;
      at[i] +=
          (size_t)node->to_left + (keys[(size_t)node->column * GROUP_ROWS + i] > node->threshold);
    }
  }
  uint32_t columns = 0;
#pragma GCC unroll 8
  for (int i = 0; i < GROUP_ROWS; ++i) columns |= nodes[at[i]].column;
  return columns == RP_LEAF_COLUMN;
}

static __attribute__((noinline)) size_t step_by_record(const rp_predict_job *job,
                                                       const rowpart_tree_entry *tree, size_t at,
                                                       int64_t row) {
  const rp_record_test record = rp_record_test_of(job, tree, (int32_t)at);
  return (size_t)rp_child_by_record(job, job->format, &record, row);
}

static void walk_tile(void *state, int64_t block, int thread) {
  const blocks *all = state;
  const rp_predict_job job = *all->job; /* a copy, which no store can alias */
  const int64_t begin = block * all->rows, end = rp_min(begin + all->rows, job.matrix.rows);
  uint32_t *const tile = all->tiles + thread * all->tile_keys, *keys = tile;
  for (int64_t first = begin; first < end; first += GROUP_ROWS, keys += group_keys(&job)) {
    FOR_FORMAT(stage_group, &job, first, (int)rp_min(GROUP_ROWS, end - first), keys);
  }
  for (int32_t number = 0; number < all->range.count; ++number) {
    const rowpart_tree_entry *tree = &all->range.trees[number];
    const rp_compact_node *nodes = job.forest.compact_nodes + tree->first_node;
    keys = tile;
    for (int64_t first = begin; first < end; first += GROUP_ROWS, keys += group_keys(&job)) {
      const int count = (int)rp_min(GROUP_ROWS, end - first);
      size_t at[GROUP_ROWS] = {0};
      while (!step_group(nodes, keys, at)) {
#pragma GCC unroll 8
        for (int i = 0; i < GROUP_ROWS; ++i) {
          if (nodes[at[i]].column != RP_RECORD_COLUMN) continue;
          at[i] = step_by_record(all->job, tree, at[i], first + rp_min(i, count - 1));
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < GROUP_ROWS; ++i) {
        if (i >= count) break;
        if (job.predictions) add_value(&job, first + i, tree->output, nodes[at[i]].value);
        if (job.leaves) rp_store_leaf(&job, all->range, number, first + i, (int32_t)at[i]);
      }
    }
  }
}

static rowpart_status predict(rowpart_context *context, const void *checked_job,
                              rp_arena *scratch) {
  const rp_predict_job *job = checked_job;
  const int64_t rows = job->matrix.rows;
  const int64_t fitting_groups = RP_PREDICT_CPU_TILE_BYTES / sizeof(uint32_t) / group_keys(job);
  const bool stages = job->is_worth_staging && fitting_groups > 0;
  blocks all = {.job = job, .rows = MOST_LISTED_ROWS};
  if (stages) {
    const int64_t groups = rp_min(fitting_groups, RP_PREDICT_CPU_TILE_ROWS / GROUP_ROWS);
    all.rows = (int)groups * GROUP_ROWS;
    all.tile_keys = groups * group_keys(job);
  }
  const int64_t count = (rows + all.rows - 1) / all.rows;
  const int threads = (int)rp_max(1, rp_min(count, context->threads));
  all.tiles = RP_TAKE(scratch, uint32_t, threads * all.tile_keys);
  if (!scratch->base) return ROWPART_OK;
  all.range = rp_range_of(job, true);
  if (all.range.count) rp_parallel_for(threads, count, stages ? walk_tile : walk_block, &all);
  return ROWPART_OK;
}

const rp_predict_backend rp_predict_cpu = {predict};
