#ifndef DEMO_DEVICE_CAPTURED_GRAPH_H
#define DEMO_DEVICE_CAPTURED_GRAPH_H

#include "device/gpu.h"

/* Work that is repeated unchanged. On a GPU, the first run is queued directly, which allocates the
 * scratch memory; the second is captured as a CUDA graph, and later runs replay that. On the CPU,
 * or if the work has to wait, every run calls `queue_work`. Set the first four fields and zero the
 * rest. */
typedef struct captured_graph {
  rowpart_context *context;
  rowpart_status (*queue_work)(void *state);
  void *state;
  bool never_waits;
  int64_t runs;
  gpu_graph *graph;
} captured_graph;

rowpart_status run_captured_graph(captured_graph *self);
void free_captured_graph(captured_graph *self);

#endif
