/* Blocks of device memory that are freed together. */
#ifndef DEMO_DEVICE_POOL_H
#define DEMO_DEVICE_POOL_H

#include "rowpart/rowpart.h"

#define TRY(call)                              \
  do {                                         \
    const rowpart_status status_ = (call);     \
    if (status_ != ROWPART_OK) return status_; \
  } while (0)

/* Set the context and zero the rest. Once an allocation has failed, all later ones return NULL,
 * so it is enough to check `status` after the last. */
typedef struct pool {
  rowpart_context *context;
  rowpart_status status;
  void **blocks;
  int64_t count, capacity;
} pool;

void *pool_allocate(pool *memory, size_t bytes);

#define POOL_ARRAY(memory, type, count) \
  ((type *)pool_allocate(memory, (size_t)(count) * sizeof(type)))

/* A host array where the device can read it: a copy on a GPU, and the array itself on the CPU.
 * NULL stays NULL. */
const void *on_device(pool *memory, const void *host, size_t bytes);

void free_pool(pool *memory);

#endif
