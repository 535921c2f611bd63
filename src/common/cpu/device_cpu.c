/* The CPU as a device: its memory is the heap, and its work is done when the call returns. */
#define _DEFAULT_SOURCE  // NOLINT(bugprone-reserved-identifier): for madvise()
#include <stdlib.h>
#include <sys/mman.h>

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

static rowpart_status open_cpu(rowpart_context *context, const rowpart_context_options *options) {
  (void)options;
  memcpy(context->device_name, "CPU", sizeof "CPU");
  void *fault;
  RP_TRY(rp_allocate(context, ROWPART_MEMORY_HOST, sizeof(rp_fault), &fault));
  context->latch.fault = memset(fault, 0, sizeof(rp_fault));
  return ROWPART_OK;
}

static void close_cpu(rowpart_context *context) {
  rp_release(context, ROWPART_MEMORY_HOST, context->latch.fault);
}

/* Gathers and scatters over a large block spend much of their time on small pages' TLB misses. */
static void *allocate(rowpart_context *context, size_t bytes) {
  const rowpart_allocator *hooks = &context->allocator;
  if (hooks->allocate) return hooks->allocate(hooks->state, bytes, ROWPART_MEMORY_DEVICE, NULL);
  enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
  const bool is_large = bytes >= 2 * (size_t)HUGE_PAGE;
  void *block;
  if (posix_memalign(&block, is_large ? HUGE_PAGE : CACHE_LINE, bytes) != 0) return NULL;
#ifdef MADV_HUGEPAGE
  if (is_large) madvise(block, bytes, MADV_HUGEPAGE);  // advice: a refusal changes nothing
#endif
  return block;
}

static void release(rowpart_context *context, void *block, size_t bytes) {
  const rowpart_allocator *hooks = &context->allocator;
  if (hooks->release) {
    hooks->release(hooks->state, block, bytes, ROWPART_MEMORY_DEVICE, NULL);
  } else {
    free(block);
  }
}

static rowpart_status copy(rowpart_context *context, void *to, const void *from, size_t bytes) {
  (void)context;
  memcpy(to, from, bytes);
  return ROWPART_OK;
}

static rowpart_status fill(rowpart_context *context, void *device, uint8_t byte, size_t bytes) {
  (void)context;
  memset(device, byte, bytes);
  return ROWPART_OK;
}

static rowpart_status synchronize(rowpart_context *context) {
  (void)context;
  return ROWPART_OK;
}

static bool is_capturing(rowpart_context *context) {
  (void)context;
  return false;
}

const rp_device_backend rp_device_cpu = {open_cpu, close_cpu,   allocate,     release, copy,
                                         fill,     synchronize, is_capturing, NULL,    NULL};
