#include "common/runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *rowpart_status_name(rowpart_status status) {
  switch (status) {
    case ROWPART_OK: return "success";
    case ROWPART_ERROR_ARGUMENT: return "bad argument";
    case ROWPART_ERROR_RANGE: return "out of range";
    case ROWPART_ERROR_MEMORY: return "out of memory";
    case ROWPART_ERROR_NO_DEVICE: return "no usable GPU";
    case ROWPART_ERROR_UNSUPPORTED: return "unsupported";
    case ROWPART_ERROR_BATCH: return "bad batch";
    case ROWPART_ERROR_DATA: return "bad data";
    case ROWPART_ERROR_CUDA: return "CUDA error";
    case ROWPART_ERROR_WORKERS: return "failure among the workers";
  }
  return "unknown status";
}

const char *rowpart_context_error(const rowpart_context *context) {
  return context ? context->message : "the context is NULL";
}

void rp_set_message(rowpart_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context->message, sizeof context->message, format, arguments);
  va_end(arguments);
}

rowpart_status rp_check_range(rowpart_context *context, const char *name, int64_t value,
                              int64_t lowest, int64_t highest) {
  RP_REQUIRE(context, lowest <= value && value <= highest, ROWPART_ERROR_RANGE,
             "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name, value, lowest,
             highest);
  return ROWPART_OK;
}

rowpart_status rp_check_memory(rowpart_context *context, rowpart_memory memory) {
  RP_REQUIRE(context, memory == ROWPART_MEMORY_HOST || memory == ROWPART_MEMORY_DEVICE,
             ROWPART_ERROR_ARGUMENT, "memory %d is no rowpart_memory", (int)memory);
  return ROWPART_OK;
}

rowpart_status rp_read_sized(rowpart_context *context, const char *type, void *ours,
                             const void *theirs, size_t first_size) {
  if (!theirs) return ROWPART_OK;
  const size_t our_size = *(const size_t *)ours, their_size = *(const size_t *)theirs;
  RP_REQUIRE(context, first_size <= their_size && their_size <= our_size, ROWPART_ERROR_ARGUMENT,
             "%s.size is %zu, not %zu: call %s_init(), with headers no newer than the library",
             type, their_size, our_size, type);
  memcpy(ours, theirs, their_size);
  *(size_t *)ours = our_size;
  return ROWPART_OK;
}

rowpart_status rp_report_latch(rowpart_context *context) {
  const rp_fault fault = *context->latch.fault;
  if (!fault.kind) return ROWPART_OK;

  // The clearing must be done, not just queued: the caller may go on with another stream.
  const rp_device_backend *device = RP_BACKEND(context, device);
  RP_TRY(device->fill(context, context->latch.raised, 0, sizeof *context->latch.raised));
  RP_TRY(device->synchronize(context));
  context->latch.fault->kind = NULL;

  char at[24] = "", value[24] = "", limit[24] = "";
  if (fault.at != RP_OMITTED) snprintf(at, sizeof at, " %" PRId64, fault.at);
  if (fault.value != RP_OMITTED) snprintf(value, sizeof value, " %" PRId64, fault.value);
  if (fault.limit != RP_OMITTED) snprintf(limit, sizeof limit, " %" PRId64, fault.limit);
  return RP_FAIL(context, fault.kind->status, "%s%s: %s%s %s%s", fault.kind->subject, at,
                 fault.kind->field, value, fault.kind->problem, limit);
}
