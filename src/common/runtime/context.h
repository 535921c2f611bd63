/* The inside of a context, and how an operation finds its back end. */
#ifndef RP_COMMON_CONTEXT_H
#define RP_COMMON_CONTEXT_H

#include "common/runtime/latch.h"
#include "rowpart/context.h"

#ifdef __cplusplus
#define RP_EXTERN extern "C"
#else
#define RP_EXTERN extern
#endif

/* Each operation has a table of functions for each back end, named rp_NAME_cpu and rp_NAME_cuda. */
#if ROWPART_HAS_CUDA
#define RP_BACKEND(context, name) \
  ((context)->device == ROWPART_DEVICE_CUDA ? &rp_##name##_cuda : &rp_##name##_cpu)
#else
#define RP_BACKEND(context, name) ((void)(context), &rp_##name##_cpu)
#endif

/* What kernels size themselves from. */
typedef struct rp_gpu {
  int ordinal;
  int multiprocessors;
  int threads_per_multiprocessor;
  size_t shared_bytes;        /* per block, after the context's cap */
  size_t device_shared_bytes; /* per block, before it */
  size_t l2_bytes;
  bool has_dependent_launch; /* a kernel may start while the one before it drains */
} rp_gpu;

typedef struct rp_device_block rp_device_block;

typedef struct rp_scratch_block {
  void *memory;
  size_t bytes;
  bool must_stay; /* when it is outgrown: a graph points into it, or it is part of a larger block */
} rp_scratch_block;

enum { RP_MOST_FORKED_STREAMS = 8 };

struct rowpart_context {
  rowpart_device device;
  void *stream;
  int threads;
  rp_gpu gpu;
  rowpart_allocator allocator; /* hooks are NULL for the back end's own */
  rp_latch latch;
  rp_scratch_block scratch;
  size_t *measured_scratch; /* see rowpart_measure_scratch() */
  rp_device_block *blocks;  /* all device memory that is allocated, newest first */
  /* See fork.h. A fork has a parent, and an omp_lock_t for it. Streams are made at first use. */
  rowpart_context *parent;
  void *parent_lock;
  void *forked_streams[RP_MOST_FORKED_STREAMS], *fork_event;
  char device_name[64];
  char message[ROWPART_MESSAGE_SIZE];
};

typedef struct rp_device_backend {
  /* Fills in `gpu`, `device_name` and `latch.fault`. */
  rowpart_status (*open)(rowpart_context *context, const rowpart_context_options *options);
  void (*close)(rowpart_context *context);
  /* Device memory, through the hooks if there are any. */
  void *(*allocate)(rowpart_context *context, size_t bytes);
  void (*release)(rowpart_context *context, void *block, size_t bytes);
  /* Queued; either side may be host or device memory. */
  rowpart_status (*copy)(rowpart_context *context, void *to, const void *from, size_t bytes);
  rowpart_status (*fill)(rowpart_context *context, void *device, uint8_t byte, size_t bytes);
  rowpart_status (*synchronize)(rowpart_context *context);
  bool (*is_capturing)(rowpart_context *context);
  /* GPU only. The first `count` forked streams go on after the context's, or it after them. */
  rowpart_status (*fork_streams)(rowpart_context *context, int count);
  rowpart_status (*join_streams)(rowpart_context *context, int count);
} rp_device_backend;

RP_EXTERN const rp_device_backend rp_device_cpu, rp_device_cuda;

/* Refuses, with `action` in the message, if the stream is being captured. */
RP_EXTERN rowpart_status rp_refuse_capture(rowpart_context *context, const char *action);

#endif
