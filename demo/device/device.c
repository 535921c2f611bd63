#include "device/device.h"

#include <string.h>

#include "ranks/ranks.h"
#include "support/say.h"

bool open_device(device *self, rowpart_context_options options, failure *why) {
  _Static_assert(sizeof why->message >= ROWPART_MESSAGE_SIZE, "room for the library's message");
  *self = (device){0};
  // The library's own fallback to the CPU would not give the reason.
  const bool may_fall_back = options.device == ROWPART_DEVICE_AUTO;
  if (may_fall_back) options.device = ROWPART_DEVICE_CUDA;
  rowpart_status status = rowpart_context_create(&options, &self->context, why->message);
  if (status == ROWPART_ERROR_NO_DEVICE && may_fall_back) {
    memcpy(self->no_gpu_reason, why->message, sizeof self->no_gpu_reason);
    options.device = ROWPART_DEVICE_CPU;
    status = rowpart_context_create(&options, &self->context, why->message);
  }
  if (status != ROWPART_OK) return false;
#if ROWPART_HAS_CUDA
  // Only now is it known that there is a GPU to make a stream on.
  if (rowpart_context_device(self->context) == ROWPART_DEVICE_CUDA) {
    rowpart_context_destroy(self->context);
    self->gpu = open_gpu_session(&options);
    return rowpart_context_create(&options, &self->context, why->message) == ROWPART_OK;
  }
#endif
  return true;
}

void say_why_no_gpu(const device *self) {
  const int64_t fallen_back = sum_over_ranks(*self->no_gpu_reason != 0);
  if (*self->no_gpu_reason) say("using the CPU; %s", self->no_gpu_reason);
  if (0 < fallen_back && fallen_back < this_process().ranks) {
    say("%" PRId64 " of %d ranks have no usable GPU, and use the CPU; --device cuda would say why",
        fallen_back, this_process().ranks);
  }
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
