/* Binning's tuning table. These change the speed and the memory, never a result. */
#ifndef RP_TREE_BINNING_TUNING_H
#define RP_TREE_BINNING_TUNING_H

enum {
  /* Features are sorted in batches of about this many values, and searched for about this many
   * positions at once. More values mean fewer passes over a row-major input, and more memory. */
  RP_CUTS_VALUES_PER_BATCH = 1 << 26,
  RP_CUTS_POSITIONS_PER_BATCH = 1 << 18,
  /* A sparse matrix is read only once however many batches it makes, so they are small. */
  RP_CUTS_ENTRIES_PER_BATCH = 1 << 20,

  /* The rows that a CPU thread takes at a time. Their cache lines stay in L1 from one feature to
   * the next. */
  RP_BINNING_CPU_ROWS = 64,
  RP_BINNING_CPU_ENTRIES = 128, /* of a sparse row, encoded side by side */

  /* Growth reads rows in random order, so long ones are padded to start on a memory sector. */
  RP_BINS_SECTOR_BYTES = 32
};

#endif
