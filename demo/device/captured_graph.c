#include "device/captured_graph.h"

#include "ranks/ranks.h"

rowpart_status run_captured_graph(captured_graph *self) {
#if ROWPART_HAS_CUDA
  if (self->should_capture) {
    self->should_capture = false;
    self->graph = record_gpu_graph(self->context, self->queue_work, self->state);
    if (max_over_ranks(!self->graph))
      free_captured_graph(self);  // NCCL needs all ranks to capture, or none
  }
  if (self->graph) return replay_gpu_graph(self->context, self->graph);
#endif
  return self->queue_work(self->state);
}

void free_captured_graph(captured_graph *self) {
#if ROWPART_HAS_CUDA
  if (self->graph) free_gpu_graph(self->graph);
#endif
  self->graph = NULL;
}
