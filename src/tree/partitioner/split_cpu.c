/* Flag, scan and scatter on the CPU. split.h has the picture. */
#include "common/compact_cpu.h"
#include "common/error.h"
#include "tree/partitioner/go_left.h"
#include "tree/partitioner/plan_cpu.h"

/* A tile's row ids, counted out into `spare` if they are stored nowhere. */
static const uint32_t *rows_of(const rowpart_tile *tile, uint32_t *spare) {
  if (tile->rows) return tile->rows;
  for (uint32_t i = 0, count = tile->count, first = tile->first_row; i < count; ++i) {
    spare[i] = first + i;
  }
  return spare;
}

static uint32_t *bits_of(const rp_tree *tree, const rowpart_tile *tile) {
  return (uint32_t *)(tree->bits + tile->first_stripe);
}

/* One tile's rows, and a byte for each that is 1 if it goes left. */
typedef struct tile_decision {
  const rowpart_split *split;
  const uint32_t *rows;
  uint32_t count, base_row;
  uint8_t *restrict left;
} tile_decision;

/* Nothing but loads, so that the core runs far ahead and their misses overlap. */
static inline void gather_as(rowpart_encoding encoding, const rowpart_matrix *matrix,
                             tile_decision tile, uint32_t *restrict codes) {
  const rp_column column = rp_column_of(matrix, encoding, tile.split->feature);
#pragma GCC unroll 8
  for (size_t i = 0; i < tile.count; ++i) {
    codes[i] = rp_load_code(&column, tile.rows[i] - tile.base_row);
  }
}

/* With the test's kind a constant, the loop has no branch. */
static inline void test_as(bool is_float, bool is_categorical, rp_test test, tile_decision tile,
                           const uint32_t *restrict codes) {
  test.is_float = is_float;
  test.is_categorical = is_categorical;
  for (size_t i = 0; i < tile.count; ++i) tile.left[i] = rp_goes_left(&test, codes[i]);
}

static void decide_dense(const rowpart_matrix *matrix, rp_test test, tile_decision tile) {
  uint32_t codes[ROWPART_TILE_SLOTS];
  switch (matrix->encoding) {
    case ROWPART_BINS_8: gather_as(ROWPART_BINS_8, matrix, tile, codes); break;
    case ROWPART_BINS_16: gather_as(ROWPART_BINS_16, matrix, tile, codes); break;
    case ROWPART_BINS_PACKED: gather_as(ROWPART_BINS_PACKED, matrix, tile, codes); break;
    default: gather_as(ROWPART_BINS_32, matrix, tile, codes); break;
  }
  if (test.is_categorical) {
    test_as(test.is_float, true, test, tile, codes);
  } else if (test.is_float) {
    test_as(true, false, test, tile, codes);
  } else {
    test_as(false, false, test, tile, codes);
  }
}

static bool ask_callback(const rp_predicate *by, tile_decision tile) {
  for (size_t i = 0; i < tile.count; ++i) {
    const int answer = by->callback(by->state, tile.split, tile.rows[i]);
    if (answer < 0) return false;
    tile.left[i] = answer != 0;
  }
  return true;
}

static void decide(const rp_split_job *job, tile_decision tile) {
  const rp_predicate *by = &job->predicate;
  if (by->by_flags) {
    for (size_t i = 0; i < tile.count; ++i) {
      tile.left[i] = by->flags[tile.rows[i] - tile.base_row] != 0;
    }
    return;
  }
  const rp_test test = rp_test_of(by->matrix, tile.split, job->batch.set_words);
  if (!by->matrix->row_offsets) {
    decide_dense(by->matrix, test, tile);
    return;
  }
  for (size_t i = 0; i < tile.count; ++i) {
    tile.left[i] =
        rp_sparse_goes_left(by->matrix, &test, tile.split->feature, tile.rows[i] - tile.base_row);
  }
}

/* Packs 32 bytes of 0 or 1 into a word, and counts the ones. One product moves 8 little-endian
 * bytes' low bits to its top byte, and another sums them there. */
static uint32_t pack_word(const uint8_t *left, uint32_t *ones) {
  uint64_t eights[4];
  memcpy(eights, left, sizeof eights);
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i) word |= (uint32_t)(eights[i] * 0x0102040810204080 >> 56) << 8 * i;
  *ones += (uint32_t)((eights[0] + eights[1] + eights[2] + eights[3]) * 0x0101010101010101 >> 56);
  return word;
}

/* False if the caller's callback gave up. */
static bool flag_tile(const rp_tree *tree, const rp_split_job *job, const rowpart_tile *tile) {
  uint32_t spare[ROWPART_TILE_SLOTS];
  uint8_t left[ROWPART_TILE_SLOTS];
  const tile_decision decision = {&job->batch.splits[tile->record], rows_of(tile, spare),
                                  tile->count, tree->header->root.base_row, left};
  if (!job->predicate.callback) {
    decide(job, decision);
  } else if (!ask_callback(&job->predicate, decision)) {
    return false;
  }

  const uint32_t words = (tile->count + 31) / 32;
  uint32_t lefts = 0, *bits = bits_of(tree, tile);
  memset(left + tile->count, 0, 32 * words - tile->count);
  for (uint32_t w = 0; w < words; ++w) bits[w] = pack_word(left + 32 * w, &lefts);
  tree->left_counts[tile->number] = lefts;
  return true;
}

static void scan_and_commit(const rp_tree *tree) {
  const rp_header *header = tree->header;
  for (uint32_t t = 1; t < header->tile_count; ++t)
    tree->left_counts[t] += tree->left_counts[t - 1];
  for (uint32_t r = 0; r < header->run_count; ++r) rp_commit_run(tree, &tree->runs[r]);
}

static void fill(int32_t *positions, uint32_t count, int32_t node) {
  for (uint32_t i = 0; i < count; ++i) positions[i] = node;
}

static void scatter_tile(const rp_tree *tree, const rowpart_tile *tile) {
  const rp_run *run = &tree->runs[tile->run];
  const rp_destinations to = rp_destinations_of(tree, run, tile);
  const uint32_t lefts = tree->left_counts[tile->number] - rp_lefts_before_tile(tree, tile->number);
  const uint32_t rights = tile->count - lefts, buffer = rp_other_buffer(run->slots.buffer);

  uint32_t spare[ROWPART_TILE_SLOTS];
  const uint32_t *rows = rows_of(tile, spare), *bits = bits_of(tree, tile);
  rp_compact(rp_rows_in(tree, buffer) + to.left, lefts, rows, bits, true);
  rp_compact(rp_rows_in(tree, buffer) + to.right, rights, rows, bits, false);
  if (tree->positions) {
    fill(rp_positions_in(tree, buffer) + to.left, lefts, run->left);
    fill(rp_positions_in(tree, buffer) + to.right, rights, run->right);
  }
}

static rowpart_status split(rowpart_partitioner *partitioner, const rp_split_job *job) {
  const rp_tree *tree = &partitioner->tree;
  if (!rp_plan_batch_cpu(tree, job)) return ROWPART_OK;
  const uint32_t tiles = tree->header->tile_count;
  const int threads = tiles >= RP_FEWEST_PARALLEL_TILES ? partitioner->context->threads : 1;

  bool flagged = true;
#pragma omp parallel for num_threads(threads) schedule(guided) reduction(&& : flagged)
  for (uint32_t t = 0; t < tiles; ++t) flagged = flagged && flag_tile(tree, job, &tree->tiles[t]);
  RP_REQUIRE(partitioner->context, flagged, ROWPART_ERROR_DATA,
             "the callback returned a negative number");

  scan_and_commit(tree);
#pragma omp parallel for num_threads(threads) schedule(guided)
  for (uint32_t t = 0; t < tiles; ++t) scatter_tile(tree, &tree->tiles[t]);
  return ROWPART_OK;
}

const rp_split_leaves_backend rp_split_leaves_cpu = {split};
