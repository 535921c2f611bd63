/* A forest: trees that are checked and laid out once, and then predict together.
 *
 *     rowpart_forest_create(context, features, NULL, &forest);
 *     rowpart_forest_append(forest, &tree, &options);     for each grown tree; options has the cuts
 *     rowpart_forest_predict(forest, &matrix, NULL, &predictions, NULL);
 *
 * The number of trees lives in device memory, like the trees. So a tree that latches an error is
 * not counted, and a captured append adds a tree on each replay. Trees are numbered from 0, and a
 * negative number counts from the end when the work runs: -1 is the last tree.
 *
 * A node's *id* is its `split.node`. Leaves are reported, and their values are set, by that id.
 *
 * A forest takes its *missing value* from the first cuts or table that name one other than NaN. It
 * then refuses those that name another, which would change what its earlier trees predict.
 *
 * A tree with vector leaves adds to several consecutive outputs, and can share a forest with trees
 * of any other count of outputs.
 */
#ifndef ROWPART_FOREST_H
#define ROWPART_FOREST_H

#include "rowpart/cuts.h"
#include "rowpart/tree.h"

typedef struct rowpart_forest rowpart_forest;

typedef struct rowpart_forest_options {
  size_t size;
  int32_t outputs;   /* the predictions of a row, from 1. Default 1 */
  bool tests_floats; /* whether it predicts from floats, or else from bins. Default true */
} rowpart_forest_options;

static inline void rowpart_forest_options_init(rowpart_forest_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->outputs = 1;
  options->tests_floats = true;
}

/* A forest of no trees, for rows of `features` features. The context must outlive it. */
ROWPART_API rowpart_status rowpart_forest_create(rowpart_context *context, int64_t features,
                                                 const rowpart_forest_options *options,
                                                 rowpart_forest **forest);

/* Frees its memory as rowpart_free() does. NULL is allowed. */
ROWPART_API void rowpart_forest_destroy(rowpart_forest *forest);

/* ---- Adding and changing trees ---- */

typedef struct rowpart_append_options {
  size_t size;
  int32_t output; /* the first that the tree adds to; default 0 */
  /* Turns a tree on bins into one on floats: `bin <= b` becomes `x < cut[b]`, and bin -1 becomes
   * x < -FLT_MAX. The cuts must last until the work has run. Default NULL: the tree must already
   * test what the forest does.
   *
   * New data can go another way as floats than as bins, in two cases. A value at or past the last
   * cut fails a test of the last bin. A category that the cuts do not know is not missing. */
  const rowpart_cuts *cuts;
} rowpart_append_options;

static inline void rowpart_append_options_init(rowpart_append_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
}

/* Copies a tree to the end of the forest. It takes 64 bytes for each node that it really has, and
 * its set words up to the last that it uses. With vector leaves it also takes each node's `values`.
 * The tree's `weights` and `row_counts` are not kept.
 *
 * A node count, child, feature or set out of range latches ROWPART_ERROR_DATA, and so does an
 * unknown flag, or a child whose `parent` is another node. With cuts, so does a bin past its
 * feature's last, or a set on a numeric feature. The tree is then not added.
 *
 * Unless room is reserved, a call may wait to see how much is left, and grow it. That gets rarer as
 * the forest grows, and leaves a latched error in place. Graphs that were captured before the
 * forest grew must not be used again. */
ROWPART_API rowpart_status rowpart_forest_append(rowpart_forest *forest, const rowpart_tree *tree,
                                                 const rowpart_append_options *options);

/* The same, for the tree that a partitioner makes of `splits`: all its records since the reset, in
 * order, with their ids as they are. The root is 0, and ids are below `id_count`. `values` is
 * (id_count, outputs), by id, and lies in the same memory as the records. Only leaves take theirs.
 * Other nodes' values are 0, and so are gain, hessian and weight.
 *
 * A record that splits no leaf, or has a child in use, an id out of range or a bad test, latches
 * ROWPART_ERROR_BATCH. The records are taken one by one, on a GPU too. Scratch memory: up to 144
 * bytes a record, and 4 for each id, value and set word. */
ROWPART_API rowpart_status rowpart_forest_append_splits(rowpart_forest *forest,
                                                        const rowpart_batch *splits,
                                                        const float *values, int64_t id_count,
                                                        int32_t outputs,
                                                        const rowpart_append_options *options);

/* Makes room for `trees` more trees, with this many nodes, set words and values among them. Only
 * trees with vector leaves have values: their nodes times their outputs. The next
 * `trees` appends then neither wait nor grow the forest, whatever their max_nodes. Nor does a
 * captured append. If such a tree does not fit, it latches ROWPART_ERROR_RANGE.
 *
 * `nodes` is at least `trees`. Waits, but leaves a latched error in place. It can grow the forest,
 * as an append can, and replaces an earlier reservation. */
ROWPART_API rowpart_status rowpart_forest_reserve(rowpart_forest *forest, int64_t trees,
                                                  int64_t nodes, int64_t set_words, int64_t values);

/* Gives each leaf of one tree its row of `values`, which is (id_count, outputs), by id. A tree that
 * the forest lacks or that has other outputs, or a leaf whose id is not below `id_count`, latches
 * ROWPART_ERROR_DATA, and then no value changes. */
ROWPART_API rowpart_status rowpart_forest_set_leaf_values(rowpart_forest *forest, int64_t tree,
                                                          const float *values, int64_t id_count,
                                                          int32_t outputs);

/* ---- Predicting ---- */

#define ROWPART_ALL_TREES (-1)

typedef struct rowpart_predict_options {
  size_t size;
  int64_t first_tree; /* default 0 */
  int64_t tree_count; /* default ROWPART_ALL_TREES: all from `first_tree` on */
  /* For an array of rows; a matrix has its own. NaN is missing, and so is this value, rounded to
   * float. Default NaN. Where this or a matrix's is NaN, the forest's own is used. */
  double missing_value;
} rowpart_predict_options;

static inline void rowpart_predict_options_init(rowpart_predict_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->tree_count = ROWPART_ALL_TREES;
  options->missing_value = NAN;
}

/* Walks every row of `matrix` down a range of the trees. The matrix holds floats or bins as the
 * forest says, and has at least its features. Either result may be NULL, and have any strides:
 *
 *   predictions   (rows, outputs) of ROWPART_F32, or (rows) for one output. The leaves' values are
 *                 *added* to it in float, tree after tree, so fill it with the base score first.
 *   leaves        (rows, trees in range) of ROWPART_I32, or (rows) for one tree: the leaves' ids.
 *
 * A range that leaves the forest latches ROWPART_ERROR_DATA, and then nothing is written. So does a
 * `leaves` that does not match ROWPART_ALL_TREES; with a stated count, that is refused at once.
 *
 * On the CPU it takes up to 256 KiB of scratch memory a thread. Sparse rows take up to 2 MiB a
 * thread, and 256 KiB and 8 bytes a node besides, however many their columns. */
ROWPART_API rowpart_status rowpart_forest_predict(const rowpart_forest *forest,
                                                  const rowpart_matrix *matrix,
                                                  const rowpart_predict_options *options,
                                                  const rowpart_array *predictions,
                                                  const rowpart_array *leaves);

/* The same, from `values`: (rows, features) of ROWPART_F32 or ROWPART_F64, with any strides.
 * Doubles are rounded to float as they are read. */
ROWPART_API rowpart_status rowpart_forest_predict_array(const rowpart_forest *forest,
                                                        const rowpart_array *values,
                                                        const rowpart_predict_options *options,
                                                        const rowpart_array *predictions,
                                                        const rowpart_array *leaves);

/* ---- To the host and back ---- */

/* Where one tree lies in a table: 40 bytes, in a layout that never changes. Its nodes' `left`,
 * `right` and `parent` count from its first node, and their sets from its first set word. */
typedef struct rowpart_tree_entry {
  int64_t first_node;
  int64_t first_set_word;
  /* With vector leaves, node i and output k have values[first_value + i * outputs + k]. A tree of
   * one output has its values in its nodes, and none there. */
  int64_t first_value;
  int32_t node_count;
  uint32_t set_word_count;
  int32_t output;  /* the first that it adds to */
  int32_t outputs; /* from 1 */
} rowpart_tree_entry;

/* Trees in host memory. */
typedef struct rowpart_forest_table {
  size_t size;
  rowpart_tree_entry *trees;
  int64_t tree_count;
  rowpart_node *nodes;
  int64_t node_count;
  uint32_t *set_words;
  int64_t set_word_count;
  float *values;
  int64_t value_count;
  bool tests_floats;    /* default true */
  double missing_value; /* the forest's; default NaN */
} rowpart_forest_table;

static inline void rowpart_forest_table_init(rowpart_forest_table *table) {
  memset(table, 0, sizeof *table);
  table->size = sizeof *table;
  table->tests_floats = true;
  table->missing_value = NAN;
}

/* Fills those of the table's arrays that are not NULL, and sets its other fields. So call it once
 * for the counts, and again with arrays. An array whose count, on entry, is too small is
 * ROWPART_ERROR_RANGE. Waits, and does its work even if it returns a latched error. */
ROWPART_API rowpart_status rowpart_forest_download(const rowpart_forest *forest,
                                                   rowpart_forest_table *table);

/* Appends all the table's trees, or none: a bad one is ROWPART_ERROR_DATA, and is named. The
 * options' `output` is added to each tree's. The table is only read.
 *
 * Waits, and appends nothing if an error was latched before. It can grow the forest, as an append
 * can, and ends a reservation. */
ROWPART_API rowpart_status rowpart_forest_upload(rowpart_forest *forest,
                                                 const rowpart_forest_table *table,
                                                 const rowpart_append_options *options);

#endif
