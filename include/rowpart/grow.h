/* Growing one tree from gradients: scale, histograms, ranking and partitioning in one call.
 *
 * A node splits by its best legal candidate if that gains more than `negligible_gain` and the
 * limits allow. Its children take the next two ids, left first.
 */
#ifndef ROWPART_GROW_H
#define ROWPART_GROW_H

#include "rowpart/rank.h"
#include "rowpart/reduce.h"
#include "rowpart/tree.h"

typedef struct rowpart_grower rowpart_grower;

#define ROWPART_MAX_GROUP_TREES 1024

typedef enum rowpart_grow_policy {
  ROWPART_GROW_DEPTHWISE = 0, /* split by rising node id */
  ROWPART_GROW_LEAFWISE = 1   /* split the largest gain first, the lower id on a tie */
} rowpart_grow_policy;

typedef struct rowpart_grower_options {
  size_t size;
  rowpart_split_rules rules;
  rowpart_grow_policy policy; /* default ROWPART_GROW_DEPTHWISE */
  float eta;                  /* the learning rate; default 0.3 */
  int32_t max_depth;          /* default 6; 0 is no limit */
  int32_t max_leaves;         /* default 0, no limit */
  /* The most memory for histograms; default 512 MiB. It must hold 5, or all that the limits call
   * for. It changes the speed, never the tree. */
  size_t histogram_bytes;
  /* Makes this one of several workers, each with its own rows. All must create their growers and
   * grow their trees in step, in the same groups, with the same layout, options, feature masks and
   * seeds. Only `lends_partition`, `may_wait` and `row_entries` may differ. Default NULL. */
  rowpart_reduce_hook reduce;
  void *reduce_state; /* must outlive the grower */
  /* For rowpart_grower_partitioner(). Growth then also partitions the rows of its last splits, and
   * leaf-wise it makes one split at a time. The tree is the same. Default false. */
  bool lends_partition;

  /* A node splits only for more than this; 0 or more. Default ROWPART_NEGLIGIBLE_GAIN. */
  float negligible_gain;
  int32_t outputs; /* more than 1 gives vector leaves; default 1 */
  /* The fewest rows in a leaf, counting a bag's repeats and ignoring weights. Default 0. */
  int64_t min_samples_leaf;
  /* For the tree's `row_counts`. A min_samples_leaf above 1 implies it. Counting takes as much time
   * and histogram memory as one more output. Default false. */
  bool counts_rows;

  /* The share of the tree's features that a level may use, and the share of those that a node may:
   * above 0, and by default 1. The count is rounded down, but not to 0. A level's sample depends on
   * the training set's seed and its depth, and a node's on the seed and its path from the root. */
  float colsample_bylevel;
  float colsample_bynode;

  /* Interaction constraints; host, and copied. Group i is
   * interaction_features[interaction_offsets[i]] up to that of i + 1. The root may use any feature
   * of its sample. Another node may use those on its path, and those of each group that contains
   * all of them. Default 0 groups, no constraint. */
  int32_t interaction_group_count;
  const int64_t *interaction_offsets;
  const int32_t *interaction_features;

  /* The most trees of one rowpart_grow_trees(), up to ROWPART_MAX_GROUP_TREES; default 1. Each
   * takes as much memory as a whole grower, histogram_bytes included. */
  int32_t max_trees;
  /* Lets a GPU wait after leaf-wise steps, so that it queues none in vain, and one reduction serves
   * many leaves. Its trees then cannot be captured. It has no effect if a worker lends its
   * partition, or is a GPU without it. Default false: only large limits make a grower wait. */
  bool may_wait;
} rowpart_grower_options;

static inline void rowpart_grower_options_init(rowpart_grower_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  rowpart_split_rules_init(&options->rules);
  options->eta = 0.3f;
  options->max_depth = 6;
  options->negligible_gain = ROWPART_NEGLIGIBLE_GAIN;
  options->outputs = options->max_trees = 1;
  options->colsample_bylevel = options->colsample_bynode = 1;
  options->histogram_bytes = (size_t)512 << 20;
}

/* For trees on up to `max_rows` rows, or slots of a bag. The layout must outlive the grower.
 *
 * With interaction constraints this waits. With a reduce hook it waits too, and returns
 * ROWPART_ERROR_WORKERS on every worker if their options or layouts differ in more than `reduce`
 * allows. Several outputs and monotone constraints together are ROWPART_ERROR_UNSUPPORTED.
 *
 * If the layout states `row_entries`, a lone worker on the CPU may need no histograms. So it
 * checks histogram_bytes, and allocates them, only in the first tree that does. */
ROWPART_API rowpart_status rowpart_grower_create(const rowpart_layout *layout, int64_t max_rows,
                                                 const rowpart_grower_options *options,
                                                 rowpart_grower **grower);

/* Frees its memory as rowpart_free() does. NULL is allowed. */
ROWPART_API void rowpart_grower_destroy(rowpart_grower *grower);

/* Whether rowpart_grow_tree() waits. It does not if the limits allow at most 65,536 leaves
 * (leaf-wise, 4,096) and 4,096 levels, the budget holds such a tree's histograms, and
 * `may_wait` is false. A GPU without a reduce hook usually needs far less of a budget.
 * What a reduce hook does is not counted. */
ROWPART_API bool rowpart_grower_waits(const rowpart_grower *grower);

#define ROWPART_ALL_ROWS (-1)

typedef struct rowpart_training_set {
  size_t size;
  /* Host. 8 or 16-bit bins of the layout's features. Dense ones are fastest row-major, and on a GPU
   * with rows that start on multiples of 32 bytes. A sparse one should state its `entries`. */
  const rowpart_matrix *matrix;
  /* Host. The same bins column-major, which makes partitioning faster, and a mask that leaves few
   * features in. Default NULL: `matrix`. */
  const rowpart_matrix *column_major;
  const rowpart_pair *pairs; /* one for each row of the matrix */
  /* The rows to grow on, in any order, repeats allowed. */
  const uint32_t *bag;
  int64_t bag_count;           /* default ROWPART_ALL_ROWS, with no bag */
  const uint8_t *feature_mask; /* by feature: 0 leaves it out. Default NULL, all are in */
  /* Host. Takes the place of `pairs`, and has the grower's outputs. Default NULL. */
  const rowpart_gradients *gradients;
  /* For the samples of features by level and node. It is in device memory, so that a captured graph
   * can grow each tree with another. Default NULL: 0. */
  const uint64_t *seed;
} rowpart_training_set;

static inline void rowpart_training_set_init(rowpart_training_set *set,
                                             const rowpart_matrix *matrix,
                                             const rowpart_pair *pairs) {
  memset(set, 0, sizeof *set);
  set->size = sizeof *set;
  set->matrix = matrix;
  set->pairs = pairs;
  set->bag_count = ROWPART_ALL_ROWS;
}

/* Grows a tree in the grower's own memory, and points `tree`, set up by rowpart_tree_init(), at it.
 * It lasts until the next call or the grower's end; if the grower never waits, every call gives the
 * same view.
 *
 * A pair that is NaN or infinite, an unmasked feature's bin past its count or a row outside the
 * matrix latches ROWPART_ERROR_DATA, which a grower that waits then returns at once, and leaves a
 * tree of no nodes. If one worker has a latched error, the others latch ROWPART_ERROR_WORKERS and
 * all stay in step. After any other failure they are out of step, and the caller must end them all.
 */
ROWPART_API rowpart_status rowpart_grow_tree(rowpart_grower *grower,
                                             const rowpart_training_set *set, rowpart_tree *tree);

/* Grows a *group* of `count` trees, from 1 to max_trees. Tree i is the one that rowpart_grow_tree()
 * gives for sets[i], and its view lasts as that call's does. The sets may differ in anything. Call
 * the _init function on every set and tree: their `size` is the stride of each array.
 *
 * The trees grow side by side, unless there is a reduce hook or a GPU's grower waits: they then
 * take turns, and a group gains nothing. On the CPU, a grower that waits or a sparse matrix can
 * call the allocator hooks from OpenMP's threads, one at a time.
 *
 * Bad data in one set leaves every tree with no nodes. The first such set gives the error, which
 * names the row but not the set. */
ROWPART_API rowpart_status rowpart_grow_trees(rowpart_grower *grower,
                                              const rowpart_training_set *sets, int32_t count,
                                              rowpart_tree *trees);

/* The grower's own partitioner, or NULL without `lends_partition`. After rowpart_grow_tree() its
 * nodes are the tree's, under the same ids, and each leaf holds its rows in the bag's order,
 * repeats included. It has no positions.
 *
 * Every call gives the same handle, which lasts as long as the grower: do not destroy it. Any other
 * call is allowed, since the next tree resets it. */
ROWPART_API rowpart_partitioner *rowpart_grower_partitioner(const rowpart_grower *grower);

/* The same for a group's tree; NULL unless 0 <= tree < max_trees. */
ROWPART_API rowpart_partitioner *rowpart_grower_partitioner_at(const rowpart_grower *grower,
                                                               int32_t tree);

#endif
