#include <stdlib.h>

#include "replay.h"

/* By place in the column-major matrix. */
static uint8_t bin_at(int64_t i) { return (uint8_t)(bench_mix(i) >> 56); }

static bool an_ancestor_tests(const rowpart_split *splits, int32_t node, int32_t column) {
  while (node > 0) {
    node = (node - 1) / 2;
    if (splits[node].feature == column) return true;
  }
  return false;
}

static void choose_splits(replay_workload *replay) {
  for (int32_t node = 0; node < replay->inner_nodes; ++node) {
    const uint64_t hash = bench_mix((UINT64_C(1) << 40) + node);
    int32_t column = (int32_t)(hash % REPLAY_COLUMNS);
    while (an_ancestor_tests(replay->splits, node, column)) column = (column + 1) % REPLAY_COLUMNS;
    replay->splits[node] = (rowpart_split){.node = node,
                                           .left = 2 * node + 1,
                                           .right = 2 * node + 2,
                                           .feature = column,
                                           .bin = 64 + (int64_t)((hash >> 32) % 128)};
  }
}

/* The answer without any partitioning: walk each row down the tree, then sort by leaf. */
static void solve(replay_workload *replay, const uint8_t *bins) {
  int32_t *leaves = bench_host_memory(replay->rows * sizeof *leaves);
#pragma omp parallel for
  for (int64_t row = 0; row < replay->rows; ++row) {
    int32_t node = 0;
    while (node < replay->inner_nodes) {
      const rowpart_split *split = &replay->splits[node];
      node = split->left + (bins[split->feature * replay->rows + row] > split->bin);
    }
    leaves[row] = node;
  }

  const size_t table_bytes = (2 * replay->inner_nodes + 1) * sizeof(uint32_t);
  uint32_t *counts = replay->counts = memset(bench_host_memory(table_bytes), 0, table_bytes);
  uint32_t *begins = replay->begins = memset(bench_host_memory(table_bytes), 0, table_bytes);
  for (int64_t row = 0; row < replay->rows; ++row) ++counts[leaves[row]];
  for (int32_t node = 2 * replay->inner_nodes; node > 0; --node)
    counts[(node - 1) / 2] += counts[node];
  for (int32_t node = 0; node < replay->inner_nodes; ++node) {
    begins[2 * node + 1] = begins[node];
    begins[2 * node + 2] = begins[node] + counts[2 * node + 1];
  }

  uint32_t *next = memcpy(bench_host_memory(table_bytes), begins, table_bytes);
  replay->final_rows = bench_host_memory(replay->rows * sizeof *replay->final_rows);
  for (uint32_t row = 0; row < replay->rows; ++row) replay->final_rows[next[leaves[row]]++] = row;
  free(next);
  free(leaves);
}

/* Every entry is present. */
static void make_sparse(replay_workload *replay) {
  const size_t entries = replay->rows * REPLAY_COLUMNS, rows = replay->rows;
  int32_t *columns = bench_host_memory(entries * sizeof *columns);
  int64_t *offsets = bench_host_memory((rows + 1) * sizeof *offsets);
  for (size_t i = 0; i < entries; ++i) columns[i] = (int32_t)(i % REPLAY_COLUMNS);
  for (size_t row = 0; row <= rows; ++row) offsets[row] = (int64_t)row * REPLAY_COLUMNS;
  replay->matrix.columns = bench_device_copy(replay->bench, columns, entries * sizeof *columns);
  replay->matrix.row_offsets =
      bench_device_copy(replay->bench, offsets, (rows + 1) * sizeof *offsets);
  free(columns);
  free(offsets);
}

/* Every layout holds the same values, so each case has the same answer. */
static void store_matrix(replay_workload *replay, uint8_t *bins) {
  const int64_t rows = replay->rows;
  rowpart_matrix *matrix = &replay->matrix;
  rowpart_matrix_init(matrix, NULL,
                      replay->layout == REPLAY_PACKED ? ROWPART_BINS_PACKED : ROWPART_BINS_8, rows,
                      REPLAY_COLUMNS);
  matrix->packed_bits = 8;
  if (replay->layout == REPLAY_COLUMN_MAJOR) {
    matrix->row_stride = 1;
    matrix->feature_stride = rows;
  } else {
#pragma omp parallel for
    for (int64_t i = 0; i < rows * REPLAY_COLUMNS; ++i)
      bins[i] = bin_at(i % REPLAY_COLUMNS * rows + i / REPLAY_COLUMNS);
  }
  matrix->elements = bench_device_copy(replay->bench, bins, rows * REPLAY_COLUMNS);
  if (replay->layout == REPLAY_CSR) make_sparse(replay);
}

replay_workload replay_create(const bench_session *bench, int64_t rows, int depth,
                              replay_layout layout) {
  replay_workload replay = {.bench = bench,
                            .rows = rows,
                            .depth = depth,
                            .layout = layout,
                            .inner_nodes = (1 << depth) - 1};
  replay.splits = bench_host_memory(replay.inner_nodes * sizeof *replay.splits);
  choose_splits(&replay);

  const int64_t bytes = rows * REPLAY_COLUMNS;
  uint8_t *bins = bench_host_memory(bytes);
#pragma omp parallel for
  for (int64_t i = 0; i < bytes; ++i) bins[i] = bin_at(i);
  solve(&replay, bins);
  store_matrix(&replay, bins);
  free(bins);
  return replay;
}

void replay_destroy(replay_workload *replay) {
  rowpart_free(replay->bench->context, (void *)replay->matrix.elements);
  rowpart_free(replay->bench->context, (void *)replay->matrix.columns);
  rowpart_free(replay->bench->context, (void *)replay->matrix.row_offsets);
  free(replay->splits);
  free(replay->begins);
  free(replay->counts);
  free(replay->final_rows);
}

void replay_check_rows(const replay_workload *replay, const uint32_t *rows, const char *who) {
  const size_t bytes = replay->rows * sizeof *rows;
  uint32_t *host = bench_host_memory(bytes);
  bench_check(replay->bench, rowpart_download(replay->bench->context, host, rows, bytes));
  if (memcmp(host, replay->final_rows, bytes) != 0) bench_fail("%s gave the wrong rows", who);
  free(host);
}
