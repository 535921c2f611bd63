/* The context: where work runs, where memory comes from, and how errors come back.
 *
 * One thread at a time may use a context and the handles made from it. Contexts share nothing, so
 * two threads may each use their own. No call changes the current CUDA device or OpenMP's settings.
 */
#ifndef ROWPART_CONTEXT_H
#define ROWPART_CONTEXT_H

#include <string.h>

#include "rowpart/base.h"

typedef struct rowpart_context rowpart_context;

typedef enum rowpart_device {
  ROWPART_DEVICE_AUTO = 0, /* CUDA if there is a usable GPU, or `gpu` or `stream` is set */
  ROWPART_DEVICE_CPU = 1,
  ROWPART_DEVICE_CUDA = 2 /* an error if there is no usable GPU */
} rowpart_device;

/* On a CPU context, device memory is ordinary memory. */
typedef enum rowpart_memory { ROWPART_MEMORY_HOST = 0, ROWPART_MEMORY_DEVICE = 1 } rowpart_memory;

/* Hooks for all that the library allocates, except one page of pinned memory per CUDA context.
 * `allocate` returns a block aligned for any type (to 256 bytes on a GPU), or NULL, and `release`
 * gets it back with the same size. For GPU memory both run with the context's GPU current, and are
 * ordered by `stream`: work queued there may still use a released block, which cudaFree() and
 * stream-ordered pools allow for. */
typedef struct rowpart_allocator {
  void *(*allocate)(void *state, size_t bytes, rowpart_memory memory, void *stream);
  void (*release)(void *state, void *block, size_t bytes, rowpart_memory memory, void *stream);
  void *state;
} rowpart_allocator;

typedef struct rowpart_context_options {
  size_t size;
  rowpart_device device;       /* default: ROWPART_DEVICE_AUTO */
  int32_t gpu;                 /* the CUDA device's number; default -1, the current one */
  void *stream;                /* a cudaStream_t, borrowed; default NULL, the default stream */
  int32_t threads;             /* CPU threads, up to 1,024; default 0, OpenMP's choice */
  int32_t max_shared_bytes;    /* shared memory a block may use, 49,152 or more; default 0, all */
  rowpart_allocator allocator; /* both hooks or neither; default: malloc and cudaMalloc */
} rowpart_context_options;

static inline void rowpart_context_options_init(rowpart_context_options *options) {
  memset(options, 0, sizeof *options);
  options->size = sizeof *options;
  options->gpu = -1;
}

#define ROWPART_MESSAGE_SIZE 256

/* Waits. With ROWPART_DEVICE_AUTO, data must come from rowpart_allocate() or be placed after asking
 * rowpart_context_device(). On failure *context is NULL, and `message`, unless NULL, receives the
 * reason in up to ROWPART_MESSAGE_SIZE bytes. */
ROWPART_API rowpart_status rowpart_context_create(const rowpart_context_options *options,
                                                  rowpart_context **context, char *message);

/* Waits, so not while capturing. Destroy the context's handles first. What is left from
 * rowpart_allocate() is freed. NULL is allowed. */
ROWPART_API void rowpart_context_destroy(rowpart_context *context);

/* ROWPART_DEVICE_CPU or ROWPART_DEVICE_CUDA: what ROWPART_DEVICE_AUTO became. */
ROWPART_API rowpart_device rowpart_context_device(const rowpart_context *context);

/* The CUDA device's number; -1 on the CPU. */
ROWPART_API int32_t rowpart_context_gpu(const rowpart_context *context);

/* The GPU's name, or "CPU". */
ROWPART_API const char *rowpart_context_device_name(const rowpart_context *context);

/* The number of threads that CPU work uses. */
ROWPART_API int32_t rowpart_context_threads(const rowpart_context *context);

/* Changes it, for the context and all its handles: up to 1,024, or 0 for OpenMP's choice. */
ROWPART_API rowpart_status rowpart_context_set_threads(rowpart_context *context, int32_t threads);

ROWPART_API void *rowpart_context_stream(const rowpart_context *context);

/* Queues later work on another stream. All work of a context shares its scratch memory, so the
 * caller must order the new stream after what is still queued on the old one. */
ROWPART_API rowpart_status rowpart_context_set_stream(rowpart_context *context, void *stream);

/* ---- Errors ----
 *
 * Bad arguments are refused at once. Bad contents of device memory, such as a batch that splits a
 * node twice, are found only when the work runs, so they are *latched*: the call returns
 * ROWPART_OK and does nothing, and so does every later call that can latch, until a call that waits
 * returns the first such error and clears it. The CPU reports in the same way. */

/* Why the latest failing call on this context or its handles failed, naming the bad value; "" if
 * none has. It lasts until the next failure. */
ROWPART_API const char *rowpart_context_error(const rowpart_context *context);

/* Waits for the queued work, and returns the latched error if there is one. */
ROWPART_API rowpart_status rowpart_wait(rowpart_context *context);

/* ---- Memory, so that a C program needs no CUDA header ---- */

/* Device memory; may wait. Zero bytes give NULL. */
ROWPART_API rowpart_status rowpart_allocate(rowpart_context *context, size_t bytes, void **block);

/* May wait, but leaves a latched error in place. Queued work can still use the block. While the
 * stream is being captured, the block is kept until the context is destroyed. NULL is allowed. */
ROWPART_API void rowpart_free(rowpart_context *context, void *block);

/* Host to device, and device to host. Both wait, and copy even if they return a latched error. */
ROWPART_API rowpart_status rowpart_upload(rowpart_context *context, void *device, const void *host,
                                          size_t bytes);
ROWPART_API rowpart_status rowpart_download(rowpart_context *context, void *host,
                                            const void *device, size_t bytes);

/* Device to device; an overlap is refused. */
ROWPART_API rowpart_status rowpart_copy(rowpart_context *context, void *to, const void *from,
                                        size_t bytes);

/* Sets every byte of device memory to `byte`. */
ROWPART_API rowpart_status rowpart_fill(rowpart_context *context, void *device, uint8_t byte,
                                        size_t bytes);

/* The context keeps one block of scratch memory for all its calls. A call that needs more grows
 * it, which waits, leaving a latched error in place, and cannot be captured: run the call once
 * before capturing it, or reserve what rowpart_measure_scratch() reports. A block that a
 * captured graph uses stays allocated until the context is destroyed. */
ROWPART_API rowpart_status rowpart_reserve_scratch(rowpart_context *context, size_t bytes);

/* Until this is called again with NULL, the calls that can use scratch memory only check their
 * arguments, and raise *bytes to what they would need. So set it to 0, make the calls, and reserve
 * the result. *bytes is in host memory, and must last until then. Other calls run as usual. Those
 * that can use scratch memory are:
 *
 *   scan.h, select.h, sort.h    all
 *   partitioner.h               the splits, and rowpart_partitioner_reset_to_leaves()
 *   the training headers        rowpart_count_exponents(), _build_histograms(), _rank_splits(),
 *                               _rank_across_nodes(), _grow_tree(), _grow_trees(),
 *                               _apply_tree(), _leaf_quantiles(), and their twins for vectors
 *   bootstrap.h, criterion.h    rowpart_draw_bag() and rowpart_rank_gains()
 *   forest.h                    rowpart_forest_append_splits(), and both calls that predict
 *
 * The `measure_scratch` field of some options does the same for a single call. */
ROWPART_API rowpart_status rowpart_measure_scratch(rowpart_context *context, size_t *bytes);

#endif
