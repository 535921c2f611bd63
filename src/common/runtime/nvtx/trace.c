#include "common/runtime/trace.h"

#include <nvtx3/nvToolsExt.h>

int rp_open_range(const char *name) { return nvtxRangePushA(name); }

void rp_close_range(const int *depth) {
  (void)depth;
  nvtxRangePop();
}
