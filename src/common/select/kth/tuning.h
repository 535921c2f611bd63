/* The tuning table of the k-th value and partition. These change the speed, never a result. */
#ifndef RP_COMMON_KTH_TUNING_H
#define RP_COMMON_KTH_TUNING_H

/* GPU, as measured on an H100. */
enum {
  RP_KTH_LONGEST_ROW_IN_NETWORK = 256, /* for a partition at one rank */
  RP_KTH_LONGEST_SHORT_ROW = 4096,
  RP_KTH_BLOCKS_PER_MULTIPROCESSOR = 4,
  RP_KTH_TILES_WORTH_PIECES = 2, /* the launches that pieces add take as long as this many tiles */

  /* More ranks than these share their passes, or are read off a sort. */
  RP_KTH_MOST_RANKS_APART = 2,
  RP_KTH_MOST_ELEMENTS_READ_APART = 1 << 22, /* unless the ranks read so few between them */
  RP_KTH_MOST_SHARED_RANKS = 96,
  RP_KTH_MOST_SHARED_RANKS_PER_PIECE = 12,
  RP_KTH_ELEMENTS_PER_SHARED_RANK = 1 << 16, /* fewer, in all rows together, are sorted */
  RP_KTH_PIECE_ELEMENTS_PER_RANK = 1024 /* a piece leaves as many bytes of counts for each rank */
};

/* CPU: a long row with few ranks is sampled, and never loaded whole. */
enum {
  RP_KTH_FEW_RANKS = 10,
  RP_KTH_LONG_ROW = 2048, /* for one rank; each further rank doubles it */
  RP_KTH_ELEMENTS_PER_SAMPLE = 16,
  RP_KTH_MOST_SAMPLES = 1 << 13,
  /* A partition in the sorting network compares each key with every pivot. */
  RP_KTH_MOST_PIVOTS_IN_NETWORK = 64
};

#endif
