/* The row partitioner: which rows are in which node of a growing tree.
 *
 * It holds one *slot* for each row, and a node is a run of slots. A split reorders its node's run,
 * left rows first, and keeps the order on both sides:
 *
 *     reset to 6 rows            node 0: 0 1 2 3 4 5
 *     bins 7 2 9 1 2 8, <= 2     node 1: 1 3 4       node 2: 0 2 5
 *
 * Matrices, flags and per-row outputs are indexed by row id less the reset's `base_row`. If one of
 * them is too short for a row that the partitioner holds, the call latches ROWPART_ERROR_DATA.
 */
#ifndef ROWPART_PARTITIONER_H
#define ROWPART_PARTITIONER_H

#include "rowpart/context.h"
#include "rowpart/matrix.h"

typedef struct rowpart_partitioner rowpart_partitioner;

/* The most slots. Any uint32_t is a row id. */
#define ROWPART_MAX_ROWS INT64_C(4294967295)
/* The most node ids. */
#define ROWPART_MAX_NODES (1 << 30)
#define ROWPART_NO_NODE (-1)

/* ---- Creating and resetting ---- */

/* The order in which a split tests its rows. It changes the speed, never the result.
 *
 * By slot, a node's rows are fetched from all over the matrix. By row, the matrix is read from
 * start to end, which is faster if it is stored by row and the batch covers most rows. That
 * takes 2.125 more bytes a row, to remember each row's node. It is possible while max_nodes is at
 * most 65,536, and every batch since the reset has gone by row. Flags and callbacks go by slot. */
typedef enum rowpart_test_order {
  ROWPART_TEST_AUTO = 0,    /* by row where that is likely to be faster */
  ROWPART_TEST_BY_SLOT = 1, /* always, which saves that memory */
  ROWPART_TEST_BY_ROW = 2   /* wherever it is possible */
} rowpart_test_order;

typedef struct rowpart_partitioner_options {
  size_t size;
  bool positions;                /* keep each slot's node, in 4 bytes; default true */
  int64_t max_nodes;             /* node ids are below this; default 1,024 */
  rowpart_test_order test_order; /* default ROWPART_TEST_AUTO */
  /* For many partitioners on one context, such as one for each page of data. The second buffer of
   * row ids is then the context's scratch memory, so they share it, and each holds 4 bytes a row
   * besides its positions. A split copies its rows back to buffer 0, and goes by slot. Default
   * false. */
  bool shares_buffer;
} rowpart_partitioner_options;

static inline void rowpart_partitioner_options_init(rowpart_partitioner_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->positions = true;
  options->max_nodes = 1024;
}

/* Allocates room for `max_rows` slots, and resets to rows 0 to max_rows - 1. The context must
 * outlive the partitioner. */
ROWPART_API rowpart_status rowpart_partitioner_create(rowpart_context *context, int64_t max_rows,
                                                      const rowpart_partitioner_options *options,
                                                      rowpart_partitioner **partitioner);

/* Frees its memory as rowpart_free() does. NULL is allowed. */
ROWPART_API void rowpart_partitioner_destroy(rowpart_partitioner *partitioner);

ROWPART_API rowpart_context *rowpart_partitioner_context(const rowpart_partitioner *partitioner);
ROWPART_API int64_t rowpart_partitioner_max_rows(const rowpart_partitioner *partitioner);
ROWPART_API int64_t rowpart_partitioner_max_nodes(const rowpart_partitioner *partitioner);

/* Raises max_nodes and keeps the tree. If it has to grow it waits, and device views and captured
 * graphs made before it must not be used again. */
ROWPART_API rowpart_status rowpart_partitioner_reserve(rowpart_partitioner *partitioner,
                                                       int64_t max_nodes);

/* The same for max_rows. If it has to grow, it also ends the host's views. */
ROWPART_API rowpart_status rowpart_partitioner_reserve_rows(rowpart_partitioner *partitioner,
                                                            int64_t max_rows);

/* Starts a tree whose only node, 0, holds rows base_row to base_row + rows - 1. They are not
 * written anywhere: see ROWPART_BUFFER_NONE. */
ROWPART_API rowpart_status rowpart_partitioner_reset(rowpart_partitioner *partitioner, int64_t rows,
                                                     int64_t base_row);

/* The same, and writes the rows to buffer 0, for code that reads the root as an array. */
ROWPART_API rowpart_status rowpart_partitioner_reset_stored(rowpart_partitioner *partitioner,
                                                            int64_t rows, int64_t base_row);

/* Starts a tree whose node 0 holds a copy of `bag`: row ids in any order, repeats allowed. The bag
 * must not be a view of this partitioner. Waits if the bag is in host memory. */
ROWPART_API rowpart_status rowpart_partitioner_reset_to_bag(rowpart_partitioner *partitioner,
                                                            const uint32_t *bag, int64_t count,
                                                            rowpart_memory memory,
                                                            int64_t base_row);

/* Starts from a finished partition, such as rowpart_partitioner_row_leaves() gives: row base_row +
 * r goes to leaves[r], or is left out if that is ROWPART_NO_NODE. Nodes 0 to leaf_count - 1 all
 * become leaves, in buffer 0 and in that order, each with its rows rising. `leaf_count` is from 1
 * to max_nodes, and `rows` up to max_rows.
 *
 * Any other id latches ROWPART_ERROR_DATA. On a GPU this sorts, in up to 25 bytes a row of scratch
 * memory. */
ROWPART_API rowpart_status rowpart_partitioner_reset_to_leaves(rowpart_partitioner *partitioner,
                                                               const int32_t *leaves, int64_t rows,
                                                               int64_t leaf_count,
                                                               int64_t base_row);

/* ---- Splitting ---- */

enum {
  ROWPART_SPLIT_MISSING_LEFT = 1, /* missing values go left, not right */
  ROWPART_SPLIT_OR_EQUAL = 2,     /* floats: value <= threshold goes left, not value < threshold */
  ROWPART_SPLIT_CATEGORICAL = 4,  /* test `set`: its members go right, and other codes left */
  ROWPART_SPLIT_SET_LEFT = 8      /* with CATEGORICAL: members go left, and other codes right */
};

/* A set can state any test on a code, not only one on categories.
 *
 * Code c is a member if c / 32 < words and bit c % 32 of set_words[offset + c / 32] is 1. A float
 * is cut to an integer code; a negative one is no member. */
typedef struct rowpart_category_set {
  uint32_t offset;
  uint32_t words;
} rowpart_category_set;

/* One record of a batch: 32 bytes, in a layout that never changes. */
typedef struct rowpart_split {
  int32_t node; /* a leaf; or ROWPART_NO_NODE, and then the record is skipped */
  int32_t left; /* the children: ids unused since the reset, though one may be `node` itself */
  int32_t right;
  int32_t feature;
  union {
    int64_t bin;     /* bins: those <= this go left; -1 sends none */
    float threshold; /* floats */
    rowpart_category_set set;
  };
  uint32_t flags; /* ROWPART_SPLIT_* */
  uint32_t tag;   /* the caller's own, for its callback or functor */
} rowpart_split;

typedef struct rowpart_batch {
  size_t size;
  /* Where `splits` and `set_words` lie. Host memory is copied before the call returns, and so is
   * frozen into a captured graph. Device memory is read when the work runs. */
  rowpart_memory memory;
  const rowpart_split *splits;
  int64_t count; /* up to max_nodes */
  const uint32_t *set_words;
  int64_t set_word_count;
} rowpart_batch;

static inline void rowpart_batch_init(rowpart_batch *batch, const rowpart_split *splits,
                                      int64_t count, rowpart_memory memory) {
  memset(batch, 0, sizeof *batch);
  batch->size = sizeof *batch;
  batch->memory = memory;
  batch->splits = splits;
  batch->count = count;
}

/* Splits every leaf of the batch by its record's test on `matrix`. Either child may be empty.
 *
 * A bad record latches ROWPART_ERROR_BATCH, and then none of the batch takes effect: a node that is
 * not a leaf before the batch, a node named twice, a child id in use, an id, feature or set out of
 * range, or an unknown flag. The message names the first such record, its field and the value.
 *
 * Only `shares_buffer` takes scratch memory, and a host batch's `set_words`, 4 bytes each. */
ROWPART_API rowpart_status rowpart_partitioner_split(rowpart_partitioner *partitioner,
                                                     const rowpart_batch *batch,
                                                     const rowpart_matrix *matrix);

/* The same, for a decision made elsewhere: a row goes left if its flag is not 0. Of each record,
 * this and the callbacks' calls read only `node`, `left` and `right`. A callback gets the whole
 * record, but not the batch's `set_words`. */
ROWPART_API rowpart_status rowpart_partitioner_split_by_flags(rowpart_partitioner *partitioner,
                                                              const rowpart_batch *batch,
                                                              const uint8_t *goes_left,
                                                              int64_t rows);

/* Returns 1 for left and 0 for right. It is called once a slot with its row id, from several
 * threads and in no fixed order, and must give the same answer for every copy of a row. If any call
 * returns a negative number, the split returns ROWPART_ERROR_DATA and changes nothing. */
typedef int (*rowpart_split_callback)(void *state, const rowpart_split *split, uint32_t row);

/* The same, by a callback, on a CPU context. For a GPU, predicate.cuh takes a device functor. */
ROWPART_API rowpart_status rowpart_partitioner_split_by_callback(rowpart_partitioner *partitioner,
                                                                 const rowpart_batch *batch,
                                                                 rowpart_split_callback goes_left,
                                                                 void *state);

#define ROWPART_MAX_BLOCK_ROWS 4096

/* Decides 1 to ROWPART_MAX_BLOCK_ROWS rows, from consecutive slots of one leaf and in their order:
 * sets goes_left[i], for rows[i], to 0 for right and anything else for left. It is called from
 * several threads and in no fixed order, and must give the same answer for every copy of a row. It
 * returns 0, or a negative number to give up as above. */
typedef int (*rowpart_block_callback)(void *state, const rowpart_split *split, const uint32_t *rows,
                                      uint32_t count, uint8_t *goes_left);

/* The same, with a call for many rows, which is several times as fast for a simple test. */
ROWPART_API rowpart_status rowpart_partitioner_split_by_blocks(rowpart_partitioner *partitioner,
                                                               const rowpart_batch *batch,
                                                               rowpart_block_callback decide,
                                                               void *state);

/* ---- Results by row ---- */

/* Sets leaves[r] to the leaf of row base_row + r, or ROWPART_NO_NODE if it is out of the bag. */
ROWPART_API rowpart_status rowpart_partitioner_row_leaves(rowpart_partitioner *partitioner,
                                                          int32_t *leaves, int64_t rows);

/* Adds values[leaf] to predictions[r * stride] for each row base_row + r that the partitioner
 * holds: once, however often the bag repeats it. `values` is indexed by node id; a leaf at or past
 * `value_count` latches ROWPART_ERROR_DATA. The stride is 1 or more. A sum that is NaN has the bits
 * 0x7fffffff. */
ROWPART_API rowpart_status rowpart_partitioner_add_leaf_values(rowpart_partitioner *partitioner,
                                                               const float *values,
                                                               int64_t value_count,
                                                               float *predictions, int64_t rows,
                                                               int64_t stride);

/* The same for leaves of several outputs: adds values[leaf * outputs + k] to
 * predictions[r * stride + k * output_stride], for each k below `outputs`. `value_count` counts
 * nodes, not floats. Both strides are 1 or more, and the predictions lie row after row or output
 * after output. */
ROWPART_API rowpart_status rowpart_partitioner_add_leaf_vectors(
    rowpart_partitioner *partitioner, const float *values, int64_t value_count, int64_t outputs,
    float *predictions, int64_t rows, int64_t stride, int64_t output_stride);

/* ---- Looking from the host ----
 *
 * All of these wait. The views that they give point to device memory, and last until the next
 * split, reset or gather. Viewing a split node, all rows or the positions is a gather. */

/* A node's rows. Those of a split node are its leaves' rows, left to right. */
ROWPART_API rowpart_status rowpart_partitioner_node_rows(rowpart_partitioner *partitioner,
                                                         int32_t node, const uint32_t **rows,
                                                         int64_t *count);

/* Copies a node's rows to a host array with room for `capacity`. *count is set even if that is too
 * few, which is ROWPART_ERROR_RANGE. */
ROWPART_API rowpart_status rowpart_partitioner_copy_node_rows(rowpart_partitioner *partitioner,
                                                              int32_t node, uint32_t *rows,
                                                              int64_t capacity, int64_t *count);

/* The row in each slot. */
ROWPART_API rowpart_status rowpart_partitioner_all_rows(rowpart_partitioner *partitioner,
                                                        const uint32_t **rows, int64_t *count);

/* The leaf of each slot. ROWPART_ERROR_UNSUPPORTED if positions are off. */
ROWPART_API rowpart_status rowpart_partitioner_positions(rowpart_partitioner *partitioner,
                                                         const int32_t **positions, int64_t *count);

/* Copies the ids of the leaves, rising and empty ones included, to a host array. `capacity` and
 * *count are as above. */
ROWPART_API rowpart_status rowpart_partitioner_copy_leaves(rowpart_partitioner *partitioner,
                                                           int32_t *leaves, int64_t capacity,
                                                           int64_t *count);

enum { ROWPART_NODE_UNUSED = 0, ROWPART_NODE_LEAF = 1, ROWPART_NODE_SPLIT = 2 };

/* The `buffer` of a root fresh from rowpart_partitioner_reset(). Its rows are stored nowhere: slot
 * s holds row base_row + s. */
#define ROWPART_BUFFER_NONE 2

/* A node's run of slots: 16 bytes, in a layout that never changes. */
typedef struct rowpart_segment {
  uint32_t begin;
  uint32_t count;
  uint32_t buffer; /* for a leaf, where its rows are: 0, 1 or ROWPART_BUFFER_NONE */
  uint32_t state;  /* ROWPART_NODE_* */
} rowpart_segment;

/* Copies the segments of nodes first to first + count - 1 to a host array. */
ROWPART_API rowpart_status rowpart_partitioner_copy_segments(rowpart_partitioner *partitioner,
                                                             int32_t first, int64_t count,
                                                             rowpart_segment *segments);

/* ---- Looking from a kernel, or from the CPU's own loops ---- */

/* What the latest reset put into the root. */
typedef struct rowpart_root {
  uint32_t count;
  uint32_t base_row;
  uint32_t lowest_row; /* these two mean nothing if count is 0 */
  uint32_t highest_row;
} rowpart_root;

/* Pointers to the live state in device memory. Work queued after a split sees its outcome. Reading
 * through them changes nothing, so between calls any number of threads may do so at once. */
typedef struct rowpart_device_view {
  const rowpart_root *root;
  const rowpart_segment *segments; /* by node id */
  int64_t max_nodes;
  const uint32_t *rows[2];     /* by buffer, then slot; one array with `shares_buffer` */
  const int32_t *positions[2]; /* likewise, and may be one array; NULL if positions are off */
  const uint32_t *latched;     /* not 0 while the context holds a latched error */
  const void *reserved[4];
} rowpart_device_view;

/* Neither waits nor queues work. The view lasts until a reserve call grows the partitioner. */
ROWPART_API rowpart_status rowpart_partitioner_device_view(const rowpart_partitioner *partitioner,
                                                           rowpart_device_view *view);

/* A leaf's row ids, which stay there until it is split, or the next reset or gather. NULL for a
 * root that is stored nowhere. */
ROWPART_INLINE const uint32_t *rowpart_leaf_rows(const rowpart_device_view *view,
                                                 rowpart_segment leaf) {
  if (leaf.buffer == ROWPART_BUFFER_NONE) return NULL;
  return (leaf.buffer ? view->rows[1] : view->rows[0]) + leaf.begin;
}

/* The row id at place `i` of any leaf. */
ROWPART_INLINE uint32_t rowpart_leaf_row(const rowpart_device_view *view, rowpart_segment leaf,
                                         uint32_t i) {
  if (leaf.buffer == ROWPART_BUFFER_NONE) return view->root->base_row + leaf.begin + i;
  return rowpart_leaf_rows(view, leaf)[i];
}

/* Moves every leaf to buffer 0, so that rows[0] and positions[0] are whole. Does not wait. */
ROWPART_API rowpart_status rowpart_partitioner_gather(rowpart_partitioner *partitioner);

#endif
