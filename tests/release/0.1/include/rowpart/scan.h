/* Inclusive prefix sums of 32 and 64-bit integers. Sums wrap around. */
#ifndef ROWPART_SCAN_H
#define ROWPART_SCAN_H

#include "rowpart/array.h"
#include "rowpart/context.h"

typedef struct rowpart_scan_options {
  size_t size;
  int64_t axis;            /* negative counts from the end; default -1 */
  size_t *measure_scratch; /* host; if set, only check the call and store its scratch bytes here */
} rowpart_scan_options;

static inline void rowpart_scan_options_init(rowpart_scan_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->axis = -1;
}

/* Sums along each row: 3,1,4 gives 3,4,8. `sums` has the input's type and shape, and may be the
 * very same array. */
ROWPART_API rowpart_status rowpart_scan(rowpart_context *context, const rowpart_array *input,
                                        const rowpart_scan_options *options,
                                        const rowpart_array *sums);

/* The same, starting again at each ragged row. `sums` is shaped like input->elements; elements
 * before the first row and after the last are left alone. */
ROWPART_API rowpart_status rowpart_scan_ragged(rowpart_context *context,
                                               const rowpart_ragged *input,
                                               const rowpart_scan_options *options,
                                               const rowpart_array *sums);

#endif
