#include "tree/small_gpu.h"

#include <algorithm>

#include "common/runtime/context.h"

void rowpart_test::LimitMultiprocessors(rowpart_context *context, int most) {
  context->gpu.multiprocessors = std::min(context->gpu.multiprocessors, most);
}
