#include "device/captured_graph.h"

#include "ranks/ranks.h"

rowpart_status run_routine(routine *self) {
#if ROWPART_HAS_CUDA
  if (++self->runs == 2 && self->never_waits &&
      rowpart_context_device(self->context) == ROWPART_DEVICE_CUDA) {
    self->graph = record_gpu_graph(self->context, self->queue_work, self->state);
    if (team_max(!self->graph)) free_routine(self);  // NCCL needs all ranks to capture, or none
  }
  if (self->graph) return replay_gpu_graph(self->context, self->graph);
#endif
  return self->queue_work(self->state);
}

void free_routine(routine *self) {
#if ROWPART_HAS_CUDA
  if (self->graph) free_gpu_graph(self->graph);
#endif
  self->graph = NULL;
}
