/* The tuning table of the k-th value and partition. These change the speed, never a result. */
#ifndef RP_COMMON_KTH_TUNING_H
#define RP_COMMON_KTH_TUNING_H

/* GPU, as measured on an H100. */
enum {
  RP_KTH_LONGEST_SHORT_ROW = 4096,
  RP_KTH_BLOCKS_PER_MULTIPROCESSOR = 4,
  RP_KTH_TILES_WORTH_PIECES = 2 /* the launches that pieces add take as long as this many tiles */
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
