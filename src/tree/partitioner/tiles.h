/* Cutting runs into tiles, and the order to visit them in. Compiles as C and CUDA.
 *
 * Terms
 *   slot   an index into the buffers of row ids (state.h)
 *   run    the slots of one leaf that a pass works on
 *   tile   up to 4,096 consecutive slots of one run: what a block or a thread takes at a time
 *   band   a range of the matrix's rows, narrow enough that one column of it stays in the cache
 *
 * Deep in a tree, reading a row's bin fetches a whole sector of its column, whose other rows belong
 * to other nodes. Those find it in the cache only if they come soon after. So runs that test the
 * same feature are neighbours, and since a run's rows rise with its slots, the tiles are visited in
 * bands: the first part of every run, then the second part of every run, and so on.
 *
 *   tiles by number     a0 a1 a2 a3   b0 b1   c0 c1 c2 c3
 *   visited, 2 bands    a0 a1 b0 c0 c1   a2 a3 b1 c2 c3
 *
 * Invariants
 * - A tile's *number* counts through the runs in order, and the scan goes by it. The order of the
 *   visits changes only the speed.
 * - A run gives each band as many tiles as dealing the numbers round-robin would, and gives them in
 *   order. So a tile's place takes arithmetic and no sort. */
#ifndef RP_TREE_PARTITIONER_TILES_H
#define RP_TREE_PARTITIONER_TILES_H

#include "tree/partitioner/state.h"

/* Runs are grouped by their feature's remainder, so that those on one column run together. */
enum { RP_FEATURE_GROUPS = 256 };

ROWPART_INLINE uint32_t rp_feature_group(const rowpart_split *split) {
  return (uint32_t)split->feature % RP_FEATURE_GROUPS;
}

ROWPART_INLINE uint32_t rp_tiles_in(uint32_t slots) {
  return slots / ROWPART_TILE_SLOTS + (slots % ROWPART_TILE_SLOTS != 0);
}

/* A run's tiles and stripes of bits in one number, so that one prefix sum places both. */
ROWPART_INLINE uint64_t rp_tiles_and_stripes(uint32_t slots) {
  const uint64_t stripes = ((uint64_t)slots + ROWPART_STRIPE_SLOTS - 1) / ROWPART_STRIPE_SLOTS;
  return stripes << 32 | rp_tiles_in(slots);
}

ROWPART_INLINE void rp_place_run(rp_run *run, uint64_t size_before) {
  run->first_tile = (uint32_t)size_before;
  run->first_stripe = (uint32_t)(size_before >> 32);
}

ROWPART_INLINE rp_run rp_run_of_leaf(const rp_row_tree *tree, int32_t node) {
  const rp_run run = {tree->segments[node], node, ROWPART_NO_NODE, ROWPART_NO_NODE, 0, 0, 0};
  return run;
}

ROWPART_INLINE rp_run rp_run_of_record(const rp_row_tree *tree, const rowpart_split *split,
                                       uint32_t record) {
  rp_run run = rp_run_of_leaf(tree, split->node);
  run.left = split->left;
  run.right = split->right;
  run.record = record;
  return run;
}

/* The slots of a tile's run that come before it. */
ROWPART_INLINE uint32_t rp_slots_before(const rp_run *run, const rowpart_tile *tile) {
  return (tile->number - run->first_tile) * ROWPART_TILE_SLOTS;
}

/* The tile that starts `first` slots into a run, a multiple of a stripe, and stops at `end` at the
 * latest. Its number and its run's index are left 0. */
ROWPART_INLINE rowpart_tile rp_tile_at(const rp_row_tree *tree, uint32_t base_row,
                                       const rp_run *run, uint32_t first, uint32_t end) {
  const uint32_t first_slot = run->slots.begin + first;
  const bool stored = run->slots.buffer != ROWPART_BUFFER_NONE;
  const rowpart_tile tile = {stored ? rp_rows_in(tree, run->slots.buffer) + first_slot : NULL,
                             base_row + first_slot,
                             end - first < ROWPART_TILE_SLOTS ? end - first : ROWPART_TILE_SLOTS,
                             run->record,
                             0,
                             run->first_stripe + first / ROWPART_STRIPE_SLOTS,
                             0};
  return tile;
}

ROWPART_INLINE uint32_t rp_row_of_tile(const rowpart_tile *tile, uint32_t slot) {
  return tile->rows ? tile->rows[slot] : tile->first_row + slot;
}

/* Where `number` comes, if the numbers from `first` up to `end` are ordered by their remainder
 * modulo `bands`. For 0 to 4 in 2 bands the order is 0 2 4 1 3, so 1 comes at place 3. */
ROWPART_INLINE uint32_t rp_place_by_band(uint32_t first, uint32_t end, uint32_t number,
                                         uint32_t bands) {
  const uint32_t band = number % bands, end_rest = end % bands, first_rest = first % bands;
  const uint32_t in_earlier_bands = (end / bands - first / bands) * band +
                                    (end_rest < band ? end_rest : band) -
                                    (first_rest < band ? first_rest : band);
  return in_earlier_bands + (number - first) / bands;
}

/* Calling this for every number fills tree->tiles. The number's place among all numbers is when it
 * is visited, and its place among its run's numbers is which tile of the run is visited then. */
ROWPART_INLINE void rp_list_tile(const rp_row_tree *tree, uint32_t run_index, uint32_t number,
                                 uint32_t wanted_bands) {
  const rp_header *header = tree->header;
  const rp_run *run = &tree->runs[run_index];
  const uint32_t tiles_per_run = header->tile_count / header->run_count;
  const uint32_t bands = wanted_bands < tiles_per_run ? wanted_bands
                         : tiles_per_run              ? tiles_per_run
                                                      : 1;
  const uint32_t end = run->first_tile + rp_tiles_in(run->slots.count);
  const uint32_t nth = rp_place_by_band(run->first_tile, end, number, bands);
  rowpart_tile tile =
      rp_tile_at(tree, header->root.base_row, run, nth * ROWPART_TILE_SLOTS, run->slots.count);
  tile.number = run->first_tile + nth;
  tile.run = run_index;
  tree->tiles[rp_place_by_band(0, header->tile_count, number, bands)] = tile;
}

#endif
