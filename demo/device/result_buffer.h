/* A growing buffer of results in device memory, so that the host can download many with one wait.
 */
#ifndef DEMO_DEVICE_RESULT_BUFFER_H
#define DEMO_DEVICE_RESULT_BUFFER_H

#include "device/pool.h"

/* Set the context and zero the rest. Setting `size` to 0 empties it. */
typedef struct result_buffer {
  rowpart_context *context;
  char *bytes;
  size_t size, capacity;
} result_buffer;

/* Queues a copy of device memory to the buffer's end. Waits only if the buffer has to grow. */
rowpart_status append_result(result_buffer *self, const void *from, size_t bytes);

void free_result_buffer(result_buffer *self);

#endif
