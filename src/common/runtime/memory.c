#include "common/runtime/memory.h"

#include <omp.h>
#include <stdlib.h>

#include "common/runtime/error.h"

/* The release hook wants a block's size. A host block has it in front; a device block in a list. */
typedef union host_prefix {
  size_t bytes;
  max_align_t alignment;
} host_prefix;

struct rp_device_block {
  void *memory;
  size_t bytes;
  rp_device_block *next;
};

static void *allocate_host(rowpart_context *context, size_t bytes) {
  const rowpart_allocator *hooks = &context->allocator;
  bytes += sizeof(host_prefix);
  host_prefix *prefix =
      hooks->allocate ? hooks->allocate(hooks->state, bytes, ROWPART_MEMORY_HOST, context->stream)
                      : malloc(bytes);
  if (!prefix) return NULL;
  prefix->bytes = bytes;
  return prefix + 1;
}

static void release_host(rowpart_context *context, void *block) {
  const rowpart_allocator *hooks = &context->allocator;
  host_prefix *prefix = (host_prefix *)block - 1;
  if (hooks->release) {
    hooks->release(hooks->state, prefix, prefix->bytes, ROWPART_MEMORY_HOST, context->stream);
  } else {
    free(prefix);
  }
}

static void *allocate_device(rowpart_context *context, size_t bytes) {
  rp_device_block *block = allocate_host(context, sizeof *block);
  if (!block) return NULL;
  *block = (rp_device_block){RP_BACKEND(context, device)->allocate(context, bytes), bytes,
                             context->blocks};
  if (!block->memory) {
    release_host(context, block);
    return NULL;
  }
  context->blocks = block;
  return block->memory;
}

static void release_device(rowpart_context *context, rp_device_block **link) {
  rp_device_block *block = *link;
  *link = block->next;
  RP_BACKEND(context, device)->release(context, block->memory, block->bytes);
  release_host(context, block);
}

/* A fork's memory belongs to its parent, whose hooks one thread at a time may call. */
static rowpart_context *lock_owner(rowpart_context *context) {
  if (!context->parent) return context;
  omp_set_lock(context->parent_lock);
  return context->parent;
}

static void unlock_owner(omp_lock_t *parent_lock) {
  if (parent_lock) omp_unset_lock(parent_lock);
}

rowpart_status rp_allocate(rowpart_context *context, rowpart_memory memory, size_t bytes,
                           void **block) {
  *block = NULL;
  if (bytes == 0) return ROWPART_OK;
  const bool on_device = memory == ROWPART_MEMORY_DEVICE;
  if (on_device) RP_TRY(rp_refuse_capture(context, "allocate"));
  if (bytes <= PTRDIFF_MAX / 2) {
    *block = (on_device ? allocate_device : allocate_host)(lock_owner(context), bytes);
    unlock_owner(context->parent_lock);
  }
  RP_REQUIRE(context, *block, ROWPART_ERROR_MEMORY, "cannot allocate %zu bytes of %s memory", bytes,
             on_device ? context->device_name : "host");
  return ROWPART_OK;
}

void rp_release(rowpart_context *context, rowpart_memory memory, void *block) {
  if (!block) return;
  omp_lock_t *lock = context->parent_lock;  // the block may be the context itself
  rowpart_context *owner = lock_owner(context);
  if (memory == ROWPART_MEMORY_HOST) {
    release_host(owner, block);
  } else if (!RP_BACKEND(owner, device)->is_capturing(owner)) {
    rp_device_block **link = &owner->blocks;
    while (*link && (*link)->memory != block) link = &(*link)->next;
    if (*link) release_device(owner, link);
  }
  unlock_owner(lock);
}

void rp_release_all_device_memory(rowpart_context *context) {
  while (context->blocks) release_device(context, &context->blocks);
}

rowpart_status rowpart_reserve_scratch(rowpart_context *context, size_t bytes) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  rp_scratch_block *scratch = &context->scratch;
  if (bytes <= scratch->bytes) return ROWPART_OK;
  RP_TRY(rp_refuse_capture(context, "grow the scratch memory (run the call once beforehand)"));
  void *grown;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, bytes, &grown));
  if (!scratch->must_stay) rp_release(context, ROWPART_MEMORY_DEVICE, scratch->memory);
  *scratch = (rp_scratch_block){grown, bytes, false};
  return ROWPART_OK;
}

rowpart_status rp_scratch(rowpart_context *context, size_t bytes, void **block) {
  if (bytes > context->scratch.bytes) RP_TRY(rowpart_reserve_scratch(context, bytes));
  if (bytes > 0 && RP_BACKEND(context, device)->is_capturing(context)) {
    context->scratch.must_stay = true;
  }
  *block = context->scratch.memory;
  return ROWPART_OK;
}

rowpart_status rowpart_measure_scratch(rowpart_context *context, size_t *bytes) {
  RP_REQUIRE_HANDLE(context);
  context->measured_scratch = bytes;
  return ROWPART_OK;
}

rowpart_status rp_run_with_scratch(rowpart_context *context, rp_work work, const void *job,
                                   size_t *measure_scratch) {
  rp_arena layout = {0};
  RP_TRY(work(context, job, &layout));
  size_t *most = context->measured_scratch;
  if (measure_scratch) *measure_scratch = layout.used;
  if (most && *most < layout.used) *most = layout.used;
  if (measure_scratch || most) return ROWPART_OK;

  void *block;
  RP_TRY(rp_scratch(context, layout.used, &block));
  char no_bytes;  // work that needs no memory still needs a base, or it would only measure again
  rp_arena scratch = {.base = block ? block : &no_bytes};
  return work(context, job, &scratch);
}

rowpart_status rowpart_allocate(rowpart_context *context, size_t bytes, void **block) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, block);
  return rp_allocate(context, ROWPART_MEMORY_DEVICE, bytes, block);
}

void rowpart_free(rowpart_context *context, void *block) {
  if (context) rp_release(context, ROWPART_MEMORY_DEVICE, block);
}

rowpart_status rowpart_copy(rowpart_context *context, void *to, const void *from, size_t bytes) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  if (bytes == 0) return ROWPART_OK;
  RP_REQUIRE(context, to && from, ROWPART_ERROR_ARGUMENT, "the %s of a copy of %zu bytes is NULL",
             to ? "source" : "destination", bytes);
  RP_REQUIRE(context, !rp_bytes_overlap(to, bytes, from, bytes), ROWPART_ERROR_ARGUMENT,
             "the source and the destination of a copy of %zu bytes overlap", bytes);
  return RP_BACKEND(context, device)->copy(context, to, from, bytes);
}

static rowpart_status copy_and_wait(rowpart_context *context, void *to, const void *from,
                                    size_t bytes) {
  RP_REQUIRE_HANDLE(context);
  RP_TRY(rp_refuse_capture(context, "wait"));
  RP_TRY(rowpart_copy(context, to, from, bytes));
  return rowpart_wait(context);
}

rowpart_status rowpart_upload(rowpart_context *context, void *device, const void *host,
                              size_t bytes) {
  RP_TRACE_CALL();
  return copy_and_wait(context, device, host, bytes);
}

rowpart_status rowpart_download(rowpart_context *context, void *host, const void *device,
                                size_t bytes) {
  RP_TRACE_CALL();
  return copy_and_wait(context, host, device, bytes);
}

rowpart_status rowpart_fill(rowpart_context *context, void *device, uint8_t byte, size_t bytes) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  if (bytes == 0) return ROWPART_OK;
  RP_REQUIRE_POINTER(context, device);
  return RP_BACKEND(context, device)->fill(context, device, byte, bytes);
}
