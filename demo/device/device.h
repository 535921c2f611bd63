/* The device that the demo trains on, whichever it is and whether or not CUDA was built. */
#ifndef DEMO_DEVICE_DEVICE_H
#define DEMO_DEVICE_DEVICE_H

#include "device/gpu.h"
#include "support/failure.h"

typedef struct device {
  rowpart_context *context;
  gpu_session *gpu;                         /* NULL on the CPU */
  char no_gpu_reason[ROWPART_MESSAGE_SIZE]; /* empty unless `auto` fell back to the CPU */
} device;

/* Close the device whether or not this succeeds. */
bool open_device(device *self, rowpart_context_options options, failure *why);
void close_device(device *self);

/* Tells the user if `auto` fell back to the CPU, and why. Every rank must call this. */
void say_why_no_gpu(const device *self);

/* The most GPU memory in use at once since the last call; 0 on the CPU. */
size_t read_and_reset_peak_bytes(const device *self);

/* True for ROWPART_OK. Otherwise puts the library's message in `why`. */
bool succeeded(const rowpart_context *context, rowpart_status status, failure *why);

#endif
