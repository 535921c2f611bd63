/* Flag, scan and scatter on the CPU. split.h has the picture. */
#include "common/cpu/compact_cpu.h"
#include "common/runtime/error.h"
#include "tree/data/go_left.h"
#include "tree/partitioner/plan_cpu.h"

/* A tile's row ids, counted out into `spare` if they are stored nowhere. */
static const uint32_t *rows_of(const rowpart_tile *tile, uint32_t *spare) {
  if (tile->rows) return tile->rows;
  for (uint32_t i = 0, count = tile->count, first = tile->first_row; i < count; ++i) {
    spare[i] = first + i;
  }
  return spare;
}

static uint32_t *bits_of(const rp_row_tree *tree, const rowpart_tile *tile) {
  return (uint32_t *)(tree->bits + tile->first_stripe);
}

/* All that it takes to decide the rows of one tile. */
typedef struct decider {
  const rp_predicate *by;
  const rowpart_split *split;
  uint32_t base_row;
  rp_test test;
  rp_column column;
  const uint8_t *sides; /* by 8-bit code */
} decider;

typedef uint32_t (*decide_row)(const decider *decide, uint32_t row);

/* Inlined for each kind of decision. A word is put together in a register: with no store between
 * them, the core runs far ahead and the loads' misses overlap. Returns the number of ones. */
static inline __attribute__((always_inline)) uint32_t flag_rows(decide_row goes_left,
                                                                decider decide,
                                                                const uint32_t *rows,
                                                                uint32_t count, uint32_t *bits) {
  size_t words = 0;
  for (const uint32_t *end = rows + count; rows < end; ++words) {
    uint32_t word = 0;
    if (end - rows >= 32) {
      rp_prefetch_ahead(rows);
      rp_prefetch_ahead(rows + 16);
#pragma GCC unroll 32
      for (int i = 0; i < 32; ++i) word |= goes_left(&decide, *rows++) << i;
    } else {
      for (int i = 0; rows < end; ++i) word |= goes_left(&decide, *rows++) << i;
    }
    bits[words] = word;
  }
  return (uint32_t)rp_count_ones(bits, words);
}

static inline uint32_t by_flag(const decider *decide, uint32_t row) {
  return decide->by->flags[row - decide->base_row] != 0;
}

static inline uint32_t by_sparse_row(const decider *decide, uint32_t row) {
  return rp_sparse_goes_left(decide->by->matrix, &decide->test, decide->split->feature,
                             row - decide->base_row);
}

static inline uint32_t by_code(const decider *decide, uint32_t row) {
  return rp_goes_left(&decide->test, rp_load_code(&decide->column, row - decide->base_row));
}

static inline uint32_t by_table(const decider *decide, uint32_t row) {
  return decide->sides[rp_load_code(&decide->column, row - decide->base_row)];
}

static inline uint32_t by_table_at_row(const decider *decide, uint32_t row) {
  return decide->sides[decide->column.start[row]];
}

enum { BYTE_CODES = 256 };

/* The constants restate what the caller's branch knows, which folds the other cases away. */
static inline __attribute__((always_inline)) uint32_t flag_numbers(rowpart_encoding encoding,
                                                                   decider decide,
                                                                   const uint32_t *rows,
                                                                   uint32_t count, uint32_t *bits) {
  decide.column.encoding = encoding;
  decide.test.is_float = encoding == ROWPART_FLOAT_32;
  decide.test.is_categorical = false;
  return flag_rows(by_code, decide, rows, count, bits);
}

/* With more rows than codes, it is the codes that are tested. */
static uint32_t flag_by_table(decider decide, const uint32_t *rows, uint32_t count,
                              uint32_t *bits) {
  uint8_t sides[BYTE_CODES];
  for (uint32_t code = 0; code < BYTE_CODES; ++code) sides[code] = rp_goes_left(&decide.test, code);
  decide.sides = sides;
  decide.column.encoding = ROWPART_BINS_8;
  if (decide.column.step != 1 || decide.base_row != 0)
    return flag_rows(by_table, decide, rows, count, bits);
  return flag_rows(by_table_at_row, decide, rows, count, bits);
}

static uint32_t flag_dense(decider decide, const uint32_t *rows, uint32_t count, uint32_t *bits) {
  const rowpart_encoding encoding = decide.by->matrix->encoding;
  decide.column = rp_column_of(decide.by->matrix, encoding, decide.split->feature);
  if (encoding == ROWPART_BINS_8 && count > BYTE_CODES)
    return flag_by_table(decide, rows, count, bits);
  if (!decide.test.is_categorical) {
    if (encoding == ROWPART_BINS_16)
      return flag_numbers(ROWPART_BINS_16, decide, rows, count, bits);
    if (encoding == ROWPART_FLOAT_32)
      return flag_numbers(ROWPART_FLOAT_32, decide, rows, count, bits);
  }
  return flag_rows(by_code, decide, rows, count, bits);
}

/* False if the caller's callback gave up. */
static bool flag_tile(const rp_row_tree *tree, const rp_split_job *job, const rowpart_tile *tile) {
  uint32_t spare[ROWPART_TILE_SLOTS], *bits = bits_of(tree, tile), count = tile->count;
  const uint32_t *rows = rows_of(tile, spare);
  const rp_predicate *by = &job->predicate;
  const rowpart_split *split = &job->batch.splits[tile->record];
  uint32_t *lefts = &tree->left_counts[tile->number];
  if (by->callback) {
    uint8_t goes_left[ROWPART_TILE_SLOTS];
    if (by->callback(by->state, split, rows, count, goes_left) < 0) return false;
    *lefts = (uint32_t)rp_pack_flags(bits, goes_left, count);
    return true;
  }

  decider decide = {.by = by, .split = split, .base_row = tree->header->root.base_row};
  if (by->matrix) decide.test = rp_test_of(by->matrix, split, job->batch.set_words);
  *lefts = !by->matrix               ? flag_rows(by_flag, decide, rows, count, bits)
           : by->matrix->row_offsets ? flag_rows(by_sparse_row, decide, rows, count, bits)
                                     : flag_dense(decide, rows, count, bits);
  return true;
}

static void scan_and_commit(const rp_row_tree *tree) {
  const rp_header *header = tree->header;
  for (uint32_t t = 1; t < header->tile_count; ++t)
    tree->left_counts[t] += tree->left_counts[t - 1];
  for (uint32_t r = 0; r < header->run_count; ++r) rp_commit_run(tree, &tree->runs[r], false);
}

static void fill(int32_t *positions, uint32_t count, int32_t node) {
  for (uint32_t i = 0; i < count; ++i) positions[i] = node;
}

static void scatter_tile(const rp_row_tree *tree, const rowpart_tile *tile) {
  const rp_run *run = &tree->runs[tile->run];
  const rp_destinations to = rp_destinations_of(tree, run, tile);
  const uint32_t lefts = tree->left_counts[tile->number] - rp_lefts_before_tile(tree, tile->number);
  const uint32_t rights = tile->count - lefts, buffer = rp_other_buffer(run->slots.buffer);

  uint32_t spare[ROWPART_TILE_SLOTS];
  const uint32_t *rows = rows_of(tile, spare), *bits = bits_of(tree, tile);
  uint32_t *slots = rp_rows_in(tree, buffer);
  rp_split_by_bits(slots + to.left, slots + to.right, tile->count, lefts, rows, bits);
  if (tree->positions) {
    fill(tree->positions + to.left, lefts, run->left);
    fill(tree->positions + to.right, rights, run->right);
  }
}

static void copy_back(const rp_row_tree *tree, const rowpart_tile *tile) {
  const int64_t slot = rp_slot_to_copy_back(tree, tile);
  if (slot >= 0) memcpy(tree->rows[0] + slot, tree->rows[1] + slot, tile->count * sizeof(uint32_t));
}

static rowpart_status split(rowpart_context *context, const void *split_job, rp_arena *scratch) {
  const rp_split_job *job = split_job;
  const rp_row_tree state = rp_tree_for_pass(job->partitioner, scratch), *tree = &state;
  if (!scratch->base || !rp_plan_batch_cpu(tree, job)) return ROWPART_OK;
  const uint32_t tiles = tree->header->tile_count;

  bool flagged = true;
#pragma omp parallel for num_threads(rp_threads_for_tiles(context, tree)) schedule(guided) reduction(&& : flagged)
  for (uint32_t t = 0; t < tiles; ++t) flagged = flagged && flag_tile(tree, job, &tree->tiles[t]);
  RP_REQUIRE(context, flagged, ROWPART_ERROR_DATA, "the callback returned a negative number");

  scan_and_commit(tree);
#pragma omp parallel for num_threads(rp_threads_for_tiles(context, tree)) schedule(guided)
  for (uint32_t t = 0; t < tiles; ++t) scatter_tile(tree, &tree->tiles[t]);
  if (tree->shares_buffer) {
#pragma omp parallel for num_threads(rp_threads_for_tiles(context, tree))
    for (uint32_t t = 0; t < tiles; ++t) copy_back(tree, &tree->tiles[t]);
  }
  return ROWPART_OK;
}

const rp_split_leaves_backend rp_split_leaves_cpu = {split};
