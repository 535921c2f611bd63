/* The GPU sort's tuning table, as measured on an H100. These change the speed, never a result. */
#ifndef RP_COMMON_SORT_TUNING_H
#define RP_COMMON_SORT_TUNING_H

enum {
  RP_SORT_LONGEST_SHORT_ROW = 512,       /* for the network */
  RP_SORT_FEWEST_LONG_ROWS_ON_CHIP = 16, /* of more than 6,144 elements */

  /* Up to this many tiles a row, or if all tiles run at once, each block adds up the counts for
   * itself, which saves launches. */
  RP_SORT_MOST_UNSCANNED_TILES = 64,
  /* Enough to run at full bandwidth. It bounds the scratch memory, however many rows there are. */
  RP_SORT_BATCH_ELEMENTS = 1 << 25,

  /* Elements a thread. Writes of less than a sector bound a pass, so long tiles, whose runs are
   * aligned, are worth much shared memory. In microseconds, for float32:
   *
   *   items, alignment     5, 1   14, 1   16, 1   16, 4   16, 8
   *   a row of 100,000       42      58      63      62      63
   *   a row of 100M       5,520   4,080   4,140   4,040   3,840 */
  RP_SORT_SHORT_TILE_ITEMS = 6,
  RP_SORT_LONG_TILE_ITEMS = 16,
  RP_SORT_LONG_TILE_64_BIT_ITEMS = 10,
  RP_SORT_LONG_TILE_ALIGNMENT = 8
};

#endif
