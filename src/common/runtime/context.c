#include "common/runtime/context.h"

#include <omp.h>
#include <stdio.h>

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

enum { MAX_THREADS = 1024, LEAST_SHARED_BYTES = 48 * 1024 };

#define TEXT_OF(major, minor, patch) #major "." #minor "." #patch
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major, minor, patch)

const char *rowpart_version(void) {
  return VERSION_TEXT(ROWPART_VERSION_MAJOR, ROWPART_VERSION_MINOR, ROWPART_VERSION_PATCH);
}

int32_t rowpart_version_number(void) { return ROWPART_VERSION_NUMBER; }

static rowpart_status take_options(rowpart_context *context,
                                   const rowpart_context_options *options) {
  RP_REQUIRE(context, (unsigned)options->device <= ROWPART_DEVICE_CUDA, ROWPART_ERROR_ARGUMENT,
             "device %d is no rowpart_device", (int)options->device);
  RP_TRY(rp_check_range(context, "gpu", options->gpu, -1, INT32_MAX));
  RP_TRY(rowpart_context_set_threads(context, options->threads));
  if (options->max_shared_bytes != 0) {
    RP_TRY(rp_check_range(context, "max_shared_bytes", options->max_shared_bytes,
                          LEAST_SHARED_BYTES, INT32_MAX));
  }
  RP_REQUIRE(context, !options->allocator.allocate == !options->allocator.release,
             ROWPART_ERROR_ARGUMENT, "the allocator has only one of its two hooks");
  context->stream = options->stream;
  context->allocator = options->allocator;
  return ROWPART_OK;
}

static rowpart_status open_device(rowpart_context *context, rowpart_device device,
                                  const rowpart_context_options *options) {
  RP_REQUIRE(context, ROWPART_HAS_CUDA || device != ROWPART_DEVICE_CUDA, ROWPART_ERROR_NO_DEVICE,
             "no usable GPU: this rowpart was built without CUDA");
  context->device = device;
  return RP_BACKEND(context, device)->open(context, options);
}

static rowpart_status open_chosen_device(rowpart_context *context,
                                         const rowpart_context_options *options) {
  if (options->device != ROWPART_DEVICE_AUTO) return open_device(context, options->device, options);
  const rowpart_status status = open_device(context, ROWPART_DEVICE_CUDA, options);
  if (status != ROWPART_ERROR_NO_DEVICE || options->gpu >= 0 || options->stream) return status;
  context->message[0] = '\0';
  return open_device(context, ROWPART_DEVICE_CPU, options);
}

static void close_context(rowpart_context *context) {
  if (!context->latch.fault) return;
  const rp_device_backend *device = RP_BACKEND(context, device);
  (void)device->synchronize(context);  // there is no one left to tell of a failure
  rp_release_all_device_memory(context);
  device->close(context);
}

/* Builds the context in `unfinished`, which can hold a message before anything is allocated. */
static rowpart_status build_context(rowpart_context *unfinished,
                                    const rowpart_context_options *given,
                                    rowpart_context **context) {
  RP_REQUIRE_POINTER(unfinished, context);
  *context = NULL;
  rowpart_context_options options;
  rowpart_context_options_init(&options);
  RP_TRY(RP_READ_SIZED(unfinished, rowpart_context_options, &options, given, allocator));
  RP_TRY(take_options(unfinished, &options));
  RP_TRY(open_chosen_device(unfinished, &options));

  void *block;
  RP_TRY(rp_allocate(unfinished, ROWPART_MEMORY_DEVICE, sizeof *unfinished->latch.raised, &block));
  unfinished->latch.raised = block;
  RP_TRY(rowpart_fill(unfinished, block, 0, sizeof *unfinished->latch.raised));
  RP_TRY(rowpart_wait(unfinished));

  RP_TRY(rp_allocate(unfinished, ROWPART_MEMORY_HOST, sizeof *unfinished, &block));
  *context = memcpy(block, unfinished, sizeof *unfinished);
  return ROWPART_OK;
}

rowpart_status rowpart_context_create(const rowpart_context_options *options,
                                      rowpart_context **context, char *message) {
  RP_TRACE_CALL();
  rowpart_context unfinished = {.device = ROWPART_DEVICE_CPU};
  const rowpart_status status = build_context(&unfinished, options, context);
  if (message) snprintf(message, ROWPART_MESSAGE_SIZE, "%s", unfinished.message);
  if (status != ROWPART_OK) close_context(&unfinished);
  return status;
}

void rowpart_context_destroy(rowpart_context *context) {
  if (!context) return;
  close_context(context);
  rp_release(context, ROWPART_MEMORY_HOST, context);
}

rowpart_device rowpart_context_device(const rowpart_context *context) {
  return context ? context->device : ROWPART_DEVICE_AUTO;
}

int32_t rowpart_context_gpu(const rowpart_context *context) {
  return rowpart_context_device(context) == ROWPART_DEVICE_CUDA ? context->gpu.ordinal : -1;
}

const char *rowpart_context_device_name(const rowpart_context *context) {
  return context ? context->device_name : "";
}

int32_t rowpart_context_threads(const rowpart_context *context) {
  return context ? context->threads : 0;
}

rowpart_status rowpart_context_set_threads(rowpart_context *context, int32_t threads) {
  RP_REQUIRE_HANDLE(context);
  RP_TRY(rp_check_range(context, "threads", threads, 0, MAX_THREADS));
  context->threads = threads ? threads : omp_get_max_threads();
  return ROWPART_OK;
}

void *rowpart_context_stream(const rowpart_context *context) {
  return context ? context->stream : NULL;
}

rowpart_status rowpart_context_set_stream(rowpart_context *context, void *stream) {
  RP_REQUIRE_HANDLE(context);
  context->stream = stream;
  return ROWPART_OK;
}

rowpart_status rp_refuse_capture(rowpart_context *context, const char *action) {
  RP_REQUIRE(context, !RP_BACKEND(context, device)->is_capturing(context),
             ROWPART_ERROR_UNSUPPORTED, "cannot %s while the stream is being captured", action);
  return ROWPART_OK;
}

rowpart_status rowpart_wait(rowpart_context *context) {
  RP_TRACE_CALL();
  RP_REQUIRE_HANDLE(context);
  RP_TRY(rp_refuse_capture(context, "wait"));
  RP_TRY(RP_BACKEND(context, device)->synchronize(context));
  return rp_report_latch(context);
}
