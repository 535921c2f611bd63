/* Testing a batch by row on the CPU. row_order.h has the idea. */
#include "common/cpu/compact_cpu.h"
#include "common/cpu/threads_cpu.h"
#include "tree/data/go_left.h"
#include "tree/partitioner/flag_cpu.h"

enum { BLOCK_ROWS = 1 << 14 }; /* what a thread takes at a time */

typedef struct row_pass {
  const rp_row_tree *tree;
  rowpart_matrix matrix;
  const uint32_t *set_words;
  bool has_sets;
} row_pass;

typedef bool (*test_row)(const row_pass *pass, const rowpart_split *split, int64_t row);

RP_ALWAYS_INLINE bool by_any_test(const row_pass *pass, const rowpart_split *split, int64_t row) {
  const rowpart_matrix *matrix = &pass->matrix;
  const rp_test test = rp_test_of(matrix, split, pass->set_words);
  if (matrix->row_offsets)
    return split->node != ROWPART_NO_NODE &&
           rp_sparse_goes_left(matrix, &test, split->feature, row);
  const rp_column column = rp_column_of(matrix, matrix->encoding, split->feature);
  return rp_goes_left(&test, rp_load_code(&column, row));
}

/* The one bin that does not go where the threshold would send it, or UINT32_MAX. */
static uint32_t exception_of(const rp_test *test) {
  const uint32_t bin = test->missing_bin;
  return rp_goes_left(test, bin) != rp_passes(test, bin) ? bin : UINT32_MAX;
}

/* For rows of adjacent bins of up to 16 bits. The record's tag holds its exception. */
RP_ALWAYS_INLINE bool by_threshold(const row_pass *pass, const rowpart_split *split, int64_t row) {
  const rowpart_matrix *matrix = &pass->matrix;
  const rp_column bins = rp_elements_from(matrix, matrix->encoding, row * matrix->row_stride, 1);
  rp_prefetch_ahead(bins.start);
  const uint32_t bin = rp_load_code(&bins, split->feature);
  return (bin <= split->bin) != (bin == split->tag);
}

/* By a load, since a branch would be mispredicted half the time. */
static inline int32_t child_of(const rowpart_split *split, bool is_left) {
  const int32_t *children = (const int32_t *)((const char *)split + offsetof(rowpart_split, left));
  return children[!is_left];
}

RP_ALWAYS_INLINE void test_rows(test_row goes_left, rowpart_encoding encoding, row_pass pass,
                                int64_t begin) {
  pass.matrix.encoding = encoding;
  const rp_header *header = pass.tree->header;
  const rowpart_split *splits = pass.tree->node_splits;
  const int64_t first_row = header->by_row.first_row - header->root.base_row + begin;
  const int64_t count = rp_min(BLOCK_ROWS, header->by_row.count - begin);
  uint16_t *nodes = pass.tree->row_nodes + begin;
  if (header->by_row.at_root) memset(nodes, 0, count * sizeof *nodes);
  uint8_t flags[BLOCK_ROWS];
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; ++i) {
    const rowpart_split *split = &splits[nodes[i]];
    const bool is_left = goes_left(&pass, split, first_row + i);
    flags[i] = is_left;
    nodes[i] = (uint16_t)child_of(split, is_left);
  }
  rp_pack_flags(pass.tree->row_bits + begin / 32, flags, count);
}

static bool has_rows_of_small_bins(const rowpart_matrix *matrix) {
  const rowpart_encoding encoding = rp_plainest_encoding(matrix);
  return !matrix->row_offsets && matrix->feature_stride == 1 &&
         (encoding == ROWPART_BINS_8 || encoding == ROWPART_BINS_16);
}

static void test_block(void *state, int64_t block, int thread) {
  (void)thread;
  const row_pass *pass = state;
  const rowpart_encoding encoding = rp_plainest_encoding(&pass->matrix);
  if (pass->has_sets || !has_rows_of_small_bins(&pass->matrix)) {
    test_rows(by_any_test, encoding, *pass, block * BLOCK_ROWS);
  } else if (encoding == ROWPART_BINS_8) {
    test_rows(by_threshold, ROWPART_BINS_8, *pass, block * BLOCK_ROWS);
  } else {
    test_rows(by_threshold, ROWPART_BINS_16, *pass, block * BLOCK_ROWS);
  }
}

/* On a dense matrix, only by_threshold() beats testing by slot with prefetches. */
bool rp_suits_row_order_cpu(const rp_split_job *job) {
  const rowpart_matrix *matrix = job->predicate.matrix;
  if (!matrix) return false;
  if (matrix->row_offsets) return job->likely_rows >= RP_SPLIT_CPU_FEWEST_SPARSE_ROWS_BY_ROW;
  if (job->likely_rows < RP_SPLIT_CPU_FEWEST_ROWS_BY_ROW || matrix->rows < 2) return false;
  const int64_t row_bytes = job->column_span / (matrix->rows - 1);
  return has_rows_of_small_bins(matrix) && job->batch.set_word_count == 0 &&
         row_bytes >= RP_SPLIT_CPU_NARROWEST_ROW_BY_ROW &&
         row_bytes <= RP_SPLIT_CPU_WIDEST_ROW_BY_ROW;
}

void rp_test_by_row_cpu(const rp_row_tree *tree, const rp_split_job *job, int threads) {
  rp_header *header = tree->header;
  int64_t slots = 0;
  for (uint32_t r = 0; r < header->run_count; ++r) slots += tree->runs[r].slots.count;
  header->by_row = rp_rows_to_test(tree, job->row_order, slots);
  if (header->by_row.count == 0) return;

  /* A leaf that is not split is both its own children, so that its rows need no branch. */
  for (int32_t node = 0; node < tree->max_nodes; ++node)
    tree->node_splits[node] = (rowpart_split){.node = ROWPART_NO_NODE, .left = node, .right = node};
  row_pass pass = {tree, *job->predicate.matrix, job->batch.set_words, false};
  for (uint32_t r = 0; r < header->run_count; ++r) {
    rowpart_split split = job->batch.splits[tree->runs[r].record];
    const rp_test test = rp_test_of(&pass.matrix, &split, pass.set_words);
    split.tag = exception_of(&test);
    pass.has_sets |= test.is_categorical;
    tree->node_splits[split.node] = split;
  }
  const int64_t blocks = ((int64_t)header->by_row.count + BLOCK_ROWS - 1) / BLOCK_ROWS;
  rp_parallel_for(blocks > 1 ? threads : 1, blocks, test_block, &pass);
}
