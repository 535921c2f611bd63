#include "device/device.h"

bool open_device(device *self, rowpart_context_options options, failure *why) {
  _Static_assert(sizeof why->message >= ROWPART_MESSAGE_SIZE, "room for the library's message");
  *self = (device){0};
  if (rowpart_context_create(&options, &self->context, why->message) != ROWPART_OK) return false;
#if ROWPART_HAS_CUDA
  // Only now is it known that there is a GPU to make a stream on.
  if (rowpart_context_device(self->context) == ROWPART_DEVICE_CUDA) {
    rowpart_context_destroy(self->context);
    options.device = ROWPART_DEVICE_CUDA;
    self->gpu = open_gpu_session(&options);
    return rowpart_context_create(&options, &self->context, why->message) == ROWPART_OK;
  }
#endif
  return true;
}

void close_device(device *self) {
  rowpart_context_destroy(self->context);
#if ROWPART_HAS_CUDA
  if (self->gpu) close_gpu_session(self->gpu);
#endif
}

size_t read_and_reset_peak_bytes(const device *self) {
#if ROWPART_HAS_CUDA
  if (self->gpu) return read_and_reset_gpu_peak(self->gpu);
#endif
  (void)self;
  return 0;
}

bool succeeded(const rowpart_context *context, rowpart_status status, failure *why) {
  if (status == ROWPART_OK) return true;
  const char *reason = rowpart_context_error(context);
  return REFUSE(why, "%s", *reason ? reason : rowpart_status_name(status));
}
