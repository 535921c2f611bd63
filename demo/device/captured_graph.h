#ifndef DEMO_DEVICE_CAPTURED_GRAPH_H
#define DEMO_DEVICE_CAPTURED_GRAPH_H

#include "device/gpu.h"

/* Work that is repeated unchanged. A run calls `queue_work`, until one has captured that as a CUDA
 * graph, and later runs replay the graph. Set the first three fields and zero the rest. */
typedef struct captured_graph {
  rowpart_context *context;
  rowpart_status (*queue_work)(void *state);
  void *state;
  /* Asks the next run to. The work must be on a GPU, never wait, and have allocated its scratch
   * memory in an earlier run. */
  bool should_capture;
  gpu_graph *graph;
} captured_graph;

rowpart_status run_captured_graph(captured_graph *self);
void free_captured_graph(captured_graph *self);

#endif
