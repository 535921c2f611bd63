#ifndef DEMO_DEVICE_CAPTURED_GRAPH_H
#define DEMO_DEVICE_CAPTURED_GRAPH_H

#include "device/gpu.h"

/* Work that is queued again and again. On a GPU its first run sizes the scratch memory, and the
 * later ones are a CUDA graph. Set the first four fields and zero the rest. */
typedef struct routine {
  rowpart_context *context;
  rowpart_status (*queue_work)(void *state);
  void *state;
  bool never_waits;
  int64_t runs;
  gpu_graph *graph;
} routine;

rowpart_status run_routine(routine *self);
void free_routine(routine *self);

#endif
