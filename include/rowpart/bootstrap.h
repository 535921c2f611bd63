/* Bootstrap bags: rows drawn with replacement, on the device.
 *
 * A bag depends only on the seed, the number of rows and the number of draws. It lists the rows in
 * rising order, each as often as it was drawn, so a tree that grows on it reads memory in order.
 */
#ifndef ROWPART_BOOTSTRAP_H
#define ROWPART_BOOTSTRAP_H

#include "rowpart/partitioner.h"

typedef struct rowpart_bootstrap {
  size_t size;
  int64_t rows;  /* over all workers; 1 to ROWPART_MAX_ROWS */
  int64_t draws; /* over all workers; 0 to ROWPART_MAX_ROWS, and by default `rows` */
  /* In device memory, so that a captured graph can draw each bag from another. Default NULL: 0. */
  const uint64_t *seed;
  /* The rows that this worker holds; default all. Its bag is their part of the whole bag, with
   * `first_row` taken off each id. Workers exchange nothing, but each one goes through all the
   * draws. A part can be longer than `row_count`, so give the worker's grower room to spare. */
  int64_t first_row;
  int64_t row_count;
} rowpart_bootstrap;

static inline void rowpart_bootstrap_init(rowpart_bootstrap *bootstrap, int64_t rows) {
  memset(bootstrap, 0, sizeof *bootstrap);
  bootstrap->size = sizeof *bootstrap;
  bootstrap->rows = bootstrap->draws = bootstrap->row_count = rows;
}

/* Writes the bag to `bag`, which has room for `capacity` ids, and its length to *count, which is in
 * device memory too. With all the rows that length is `draws`. Either may be NULL.
 *
 * A bag that does not fit latches ROWPART_ERROR_RANGE, and then nothing is written. Takes 4 bytes
 * of scratch memory for each of `row_count`, and a scan's. */
ROWPART_API rowpart_status rowpart_draw_bag(rowpart_context *context,
                                            const rowpart_bootstrap *bootstrap, uint32_t *bag,
                                            int64_t capacity, int64_t *count);

#endif
