/* The tuning table of what top-k, partition and sort share. These change the speed, never a
 * result. */
#ifndef RP_COMMON_SELECT_TUNING_H
#define RP_COMMON_SELECT_TUNING_H

/* GPU, as measured on an H100: interleaved rows are copied to contiguous memory, in batches. */
enum {
  RP_FEWEST_COPIED_ELEMENTS = 1 << 21,  /* for fewer, the launches cost more than they save */
  RP_LONGEST_UNCOPIED_STRIDE = 16,      /* of an input, in bytes */
  RP_MOST_COPIED_ELEMENTS = 1 << 25,    /* in a batch, which bounds the scratch memory */
  RP_MOST_COPIED_ELEMENTS_PER_READ = 8, /* of carried indices; one 64-byte fetch holds as many */
  RP_COPIED_ROW_MULTIPLE = 16
};

/* CPU, as measured on a Zen 3. */
enum {
  /* The sorting network. It takes as long for one row as for eight. */
  RP_LONGEST_SHORT_ROW = 4096,
  RP_FEWEST_SHORT_ROWS = 3,    /* or, of ragged rows, as many elements as 3 of the longest */
  RP_REPAIR_MOVES_PER_KEY = 4, /* a lane that needs more is left to the radix sort */

  /* The radix sort. A *run* of small buckets takes one lane of the network. */
  RP_LONGEST_INSERTION_SORT = 20,
  RP_ENTRIES_PER_BUCKET = 8,
  RP_FEW_ENTRIES = 64,     /* up to this many get a bucket each, and then an insertion sort */
  RP_RUN_LENGTH = 256,     /* the aim; each of these takes 192 bytes of stack */
  RP_LONGEST_TINY_RUN = 8, /* an insertion sort is quicker for these */
  RP_ENTRIES_IN_CACHE = 1 << 16,
  RP_SCATTER_PREFETCH = 8, /* entries ahead in each bucket, when they are not in cache */

  /* Strided rows are copied to contiguous memory, a group of neighbours at a time. */
  RP_CACHE_LINE = 64,
  RP_STAGED_WIDTH = 2 * RP_CACHE_LINE, /* bytes across a group's rows */
  RP_MOST_GROUP_ROWS = 64,
  RP_MOST_STAGED_BYTES = 1 << 26, /* for a thread */
  RP_STAGING_PREFETCH = 16        /* elements along the rows */
};

#endif
