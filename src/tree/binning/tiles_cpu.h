/* Visiting float rows on the CPU: a thread takes some rows, and goes through them by feature. */
#ifndef RP_TREE_BINNING_TILES_CPU_H
#define RP_TREE_BINNING_TILES_CPU_H

#include "common/cpu/threads_cpu.h"
#include "rowpart/matrix.h"
#include "tree/binning/tuning.h"
#include "tree/data/float_rows.h"

/* One feature's values in `count` rows. The places after those hold 0. */
typedef struct rp_column_tile {
  int64_t feature, first_row;
  int count;
  float values[RP_BINNING_CPU_ROWS];
} rp_column_tile;

/* Calls `visit` on the context's threads, in no fixed order. */
void rp_for_each_column_tile(rowpart_context *context, const rp_float_rows *from,
                             void (*visit)(void *state, const rp_column_tile *tile), void *state);

/* The same for the rows of a sparse matrix, which are the items. */
static inline void rp_for_each_sparse_row(rowpart_context *context, const rowpart_matrix *matrix,
                                          rp_loop_body visit, void *state) {
  rp_parallel_batches(rp_threads_for(matrix->rows + matrix->entries, context->threads),
                      matrix->rows, RP_BINNING_CPU_ROWS, visit, state);
}

#endif
