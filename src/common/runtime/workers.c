#include "common/runtime/workers.h"

#include <math.h>

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

rowpart_status rp_reduce(const rp_workers *workers, void *values, size_t bytes,
                         rowpart_reduction operation) {
  if (!workers->hook) return ROWPART_OK;
  const int failure = workers->hook(workers->state, values, (int64_t)(bytes / sizeof(int64_t)),
                                    operation, workers->context->stream);
  RP_REQUIRE(workers->context, !failure, ROWPART_ERROR_WORKERS, "the reduce hook returned %d",
             failure);
  return ROWPART_OK;
}

rowpart_status rp_reduce_from_host(const rp_workers *workers, void *values, size_t bytes,
                                   rowpart_reduction operation) {
  if (!workers->hook) return ROWPART_OK;
  rowpart_context *context = workers->context;
  const rp_device_backend *device = RP_BACKEND(context, device);
  void *staged;
  RP_TRY(rp_scratch(context, bytes, &staged));
  RP_TRY(device->copy(context, staged, values, bytes));
  RP_TRY(rp_reduce(workers, staged, bytes, operation));
  RP_TRY(device->copy(context, values, staged, bytes));
  return rowpart_wait(context);
}

int64_t rp_float_setting(float value) {
  if (isnan(value)) return -1;
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return value == 0 ? 0 : bits;
}

rowpart_status rp_compare_settings(const rp_workers *workers, const rp_setting *settings,
                                   int count) {
  // The hook has no minimum, but the highest ~value gives the lowest value.
  int64_t highest[RP_MOST_SETTINGS][2];
  for (int i = 0; i < count; ++i) {
    highest[i][0] = settings[i].value;
    highest[i][1] = ~settings[i].value;
  }
  RP_TRY(rp_reduce_from_host(workers, highest, count * sizeof *highest, ROWPART_REDUCE_MAX));
  for (int i = 0; i < count; ++i) {
    RP_REQUIRE(workers->context, highest[i][0] == ~highest[i][1], ROWPART_ERROR_WORKERS,
               "the workers differ in their %s", settings[i].name);
  }
  return ROWPART_OK;
}
