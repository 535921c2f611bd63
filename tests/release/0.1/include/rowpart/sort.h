/* Stable sorts. array.h defines the order. Every output has the input's shape. */
#ifndef ROWPART_SORT_H
#define ROWPART_SORT_H

#include "rowpart/array.h"
#include "rowpart/context.h"

typedef struct rowpart_sort_options {
  size_t size;
  int64_t axis;            /* negative counts from the end; default -1 */
  bool descending;         /* default false; equal elements keep their order either way */
  size_t *measure_scratch; /* host; if set, only check the call and store its scratch bytes here */
} rowpart_sort_options;

static inline void rowpart_sort_options_init(rowpart_sort_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->axis = -1;
}

/* Sorts each row. `values` has the input's type. `indices` is ROWPART_I32, for rows of up to 2^31
 * elements, or ROWPART_I64, and receives each element's position in the input row. Either may be
 * NULL, but not both. */
ROWPART_API rowpart_status rowpart_sort(rowpart_context *context, const rowpart_array *input,
                                        const rowpart_sort_options *options,
                                        const rowpart_array *values, const rowpart_array *indices);

/* rowpart_sort() for the indices alone. */
ROWPART_API rowpart_status rowpart_argsort(rowpart_context *context, const rowpart_array *input,
                                           const rowpart_sort_options *options,
                                           const rowpart_array *indices);

/* Sorts each row of `keys`, and moves `payload`, of the same shape and any type, along with it.
 * `sorted_keys` may be NULL. */
ROWPART_API rowpart_status rowpart_sort_by_key(rowpart_context *context, const rowpart_array *keys,
                                               const rowpart_array *payload,
                                               const rowpart_sort_options *options,
                                               const rowpart_array *sorted_keys,
                                               const rowpart_array *sorted_payload);

#endif
