/* Device memory that grows on demand. All zeros is an empty array. */
#ifndef DEMO_BOOSTING_DEVICE_ARRAY_H
#define DEMO_BOOSTING_DEVICE_ARRAY_H

#include "rowpart/rowpart.h"

#define TRY(call)                              \
  do {                                         \
    const rowpart_status status_ = (call);     \
    if (status_ != ROWPART_OK) return status_; \
  } while (0)

typedef struct device_array {
  void *data;
  size_t capacity;
} device_array;

/* Growing loses the contents. */
static inline rowpart_status reserve_array(rowpart_context *context, device_array *array,
                                           size_t bytes) {
  if (bytes <= array->capacity) return ROWPART_OK;
  rowpart_free(context, array->data);
  *array = (device_array){0};
  TRY(rowpart_allocate(context, bytes, &array->data));
  array->capacity = bytes;
  return ROWPART_OK;
}

static inline rowpart_status upload_array(rowpart_context *context, device_array *array,
                                          const void *host, size_t bytes) {
  TRY(reserve_array(context, array, bytes));
  return rowpart_upload(context, array->data, host, bytes);
}

#endif
