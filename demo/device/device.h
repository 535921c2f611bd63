/* The device that the demo trains on, whichever it is and whether or not CUDA was built. */
#ifndef DEMO_DEVICE_DEVICE_H
#define DEMO_DEVICE_DEVICE_H

#include "device/gpu.h"
#include "support/failure.h"

typedef struct device {
  rowpart_context *context;
  gpu_session *gpu; /* NULL on the CPU */
} device;

/* Close the device whether or not this succeeds. */
bool open_device(device *self, rowpart_context_options options, failure *why);
void close_device(device *self);

/* The most GPU memory in use at once since the last call; 0 on the CPU. */
size_t take_peak_bytes(const device *self);

/* Passes on whether a call succeeded, with the library's reason if it did not. */
bool succeeded(const rowpart_context *context, rowpart_status status, failure *why);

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
