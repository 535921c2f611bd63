#include "device/pool.h"

#include "support/heap.h"

void *pool_allocate(pool *memory, size_t bytes) {
  void *block = NULL;
  if (memory->status == ROWPART_OK) {
    // At least a byte, even on a rank with no rows, as the library takes NULL for "not wanted".
    memory->status = rowpart_allocate(memory->context, bytes ? bytes : 1, &block);
  }
  if (!block) return NULL;
  memory->blocks =
      reserve_array(memory->blocks, &memory->capacity, memory->count + 1, sizeof block);
  return memory->blocks[memory->count++] = block;
}

const void *on_device(pool *memory, const void *host, size_t bytes) {
  if (!host || rowpart_context_device(memory->context) == ROWPART_DEVICE_CPU) return host;
  void *copy = pool_allocate(memory, bytes);
  if (copy) memory->status = rowpart_upload(memory->context, copy, host, bytes);
  return copy;
}

void free_pool(pool *memory) {
  while (memory->count > 0) rowpart_free(memory->context, memory->blocks[--memory->count]);
  free(memory->blocks);
  *memory = (pool){.context = memory->context};
}
