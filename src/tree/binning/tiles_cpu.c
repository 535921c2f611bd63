#include "tree/binning/tiles_cpu.h"

typedef struct tile_loop {
  rp_float_rows from;
  void (*visit)(void *state, const rp_column_tile *tile);
  void *state;
} tile_loop;

static void visit_rows(void *state, int64_t item, int thread) {
  (void)thread;
  const tile_loop loop = *(const tile_loop *)state;
  rp_column_tile tile = {.first_row = item * RP_BINNING_CPU_ROWS};
  tile.count = (int)rp_min(RP_BINNING_CPU_ROWS, loop.from.rows - tile.first_row);
  for (; tile.feature < loop.from.features; ++tile.feature) {
    for (int i = 0; i < tile.count; ++i) {
      tile.values[i] = rp_float_at(&loop.from, tile.first_row + i, tile.feature);
    }
    loop.visit(loop.state, &tile);
  }
}

void rp_for_each_column_tile(rowpart_context *context, const rp_float_rows *from,
                             void (*visit)(void *state, const rp_column_tile *tile), void *state) {
  const int64_t items = (from->rows + RP_BINNING_CPU_ROWS - 1) / RP_BINNING_CPU_ROWS;
  const int64_t batch = 1 + RP_ELEMENTS_PER_THREAD / (RP_BINNING_CPU_ROWS * from->features);
  rp_parallel_batches(rp_threads_for(from->rows * from->features, context->threads), items, batch,
                      visit_rows, &(tile_loop){*from, visit, state});
}
