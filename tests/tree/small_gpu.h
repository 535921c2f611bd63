#pragma once

#include "rowpart/context.h"

namespace rowpart_test {

// Limits between paths depend on the GPU's size, and small data reaches those of a small one.
void LimitMultiprocessors(rowpart_context *context, int most);

}  // namespace rowpart_test
