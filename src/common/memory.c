#include "common/memory.h"

#include <stdlib.h>

#include "common/error.h"

struct rp_kept_block {
  void *memory;
  rp_kept_block *next;
};

rowpart_status rp_allocate(rowpart_context *context, rowpart_memory memory, size_t bytes,
                           void **block) {
  *block = NULL;
  if (bytes == 0) return ROWPART_OK;
  const bool on_device = memory == ROWPART_MEMORY_DEVICE;
  if (on_device) RP_TRY(rp_refuse_capture(context, "allocate"));

  const rowpart_allocator *hooks = &context->allocator;
  if (bytes <= PTRDIFF_MAX) {
    *block = hooks->allocate ? hooks->allocate(hooks->state, bytes, memory, context->stream)
             : on_device     ? RP_BACKEND(context, device)->allocate(context, bytes)
                             : malloc(bytes);
  }
  RP_REQUIRE(context, *block, ROWPART_ERROR_MEMORY, "cannot allocate %zu bytes of %s memory", bytes,
             on_device ? context->device_name : "host");
  return ROWPART_OK;
}

void rp_release(rowpart_context *context, rowpart_memory memory, void *block) {
  if (!block) return;
  const rp_device_backend *device = RP_BACKEND(context, device);
  const rowpart_allocator *hooks = &context->allocator;
  const bool on_device = memory == ROWPART_MEMORY_DEVICE;
  if (on_device) (void)device->synchronize(context);  // a failure recurs at the next wait

  if (hooks->release) {
    hooks->release(hooks->state, block, memory, context->stream);
  } else if (on_device) {
    device->release(context, block);
  } else {
    free(block);
  }
}

static rowpart_status retire_scratch(rowpart_context *context) {
  rp_scratch_block *scratch = &context->scratch;
  if (scratch->captured) {
    void *link;
    RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, sizeof(rp_kept_block), &link));
    *(rp_kept_block *)link = (rp_kept_block){scratch->memory, scratch->kept};
    scratch->kept = link;
  } else {
    rp_release(context, ROWPART_MEMORY_DEVICE, scratch->memory);
  }
  *scratch = (rp_scratch_block){.kept = scratch->kept};
  return ROWPART_OK;
}

rowpart_status rowpart_reserve_scratch(rowpart_context *context, size_t bytes) {
  RP_REQUIRE_HANDLE(context);
  rp_scratch_block *scratch = &context->scratch;
  if (bytes <= scratch->bytes) return ROWPART_OK;
  RP_TRY(rp_refuse_capture(context, "grow the scratch memory (run the call once beforehand)"));
  RP_TRY(retire_scratch(context));  // first, so that the peak is one block
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_DEVICE, bytes, &scratch->memory));
  scratch->bytes = bytes;
  return ROWPART_OK;
}

rowpart_status rp_scratch(rowpart_context *context, size_t bytes, void **block) {
  RP_TRY(rowpart_reserve_scratch(context, bytes));
  if (bytes > 0 && RP_BACKEND(context, device)->is_capturing(context)) {
    context->scratch.captured = true;
  }
  *block = context->scratch.memory;
  return ROWPART_OK;
}

void rp_release_scratch(rowpart_context *context) {
  rp_release(context, ROWPART_MEMORY_DEVICE, context->scratch.memory);
  for (rp_kept_block *kept = context->scratch.kept, *next; kept; kept = next) {
    next = kept->next;
    rp_release(context, ROWPART_MEMORY_DEVICE, kept->memory);
    rp_release(context, ROWPART_MEMORY_HOST, kept);
  }
}

rowpart_status rowpart_allocate(rowpart_context *context, size_t bytes, void **block) {
  RP_REQUIRE_HANDLE(context);
  RP_REQUIRE_POINTER(context, block);
  return rp_allocate(context, ROWPART_MEMORY_DEVICE, bytes, block);
}

void rowpart_free(rowpart_context *context, void *block) {
  if (context) rp_release(context, ROWPART_MEMORY_DEVICE, block);
}

rowpart_status rowpart_copy(rowpart_context *context, void *to, const void *from, size_t bytes) {
  RP_REQUIRE_HANDLE(context);
  if (bytes == 0) return ROWPART_OK;
  RP_REQUIRE(context, to && from, ROWPART_ERROR_ARGUMENT, "the %s of a copy of %zu bytes is NULL",
             to ? "source" : "destination", bytes);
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
  return copy_and_wait(context, device, host, bytes);
}

rowpart_status rowpart_download(rowpart_context *context, void *host, const void *device,
                                size_t bytes) {
  return copy_and_wait(context, host, device, bytes);
}

rowpart_status rowpart_fill(rowpart_context *context, void *device, uint8_t byte, size_t bytes) {
  RP_REQUIRE_HANDLE(context);
  if (bytes == 0) return ROWPART_OK;
  RP_REQUIRE_POINTER(context, device);
  return RP_BACKEND(context, device)->fill(context, device, byte, bytes);
}
