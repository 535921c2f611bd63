/* Results that pile up in device memory, so that the host waits once for many of them. */
#ifndef DEMO_DEVICE_RESULT_BUFFER_H
#define DEMO_DEVICE_RESULT_BUFFER_H

#include "device/pool.h"

/* Set the context and zero the rest. Setting `size` to 0 empties it. */
typedef struct journal {
  rowpart_context *context;
  char *bytes;
  size_t size, capacity;
} journal;

/* Queues a copy of device memory to the journal's end. Waits only if the journal has to grow. */
rowpart_status append(journal *self, const void *from, size_t bytes);

void free_journal(journal *self);

#endif
