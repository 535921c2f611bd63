/* rowpart: the inner loop of a tree learner, on CUDA and OpenMP. This header gathers the others.
 *
 * What holds for every call:
 *
 * - It has one answer. The CPU and the GPU give the same bytes, for any thread count.
 * - It queues its work on the context's stream and returns, unless its comment says "Waits".
 *   A call that neither waits nor creates a handle can be captured in a CUDA graph.
 * - Data pointers are borrowed, and point to the context's device memory unless the comment says
 *   "host". They must stay valid until the queued work has run. Structs that describe the data are
 *   in host memory and are read before the call returns.
 * - It returns a status, and rowpart_context_error() gives the reason. A refused call changes
 *   nothing. The library never prints, aborts or exits.
 * - A struct that starts with `size` is set up by its _init function, and gains fields only at its
 *   end. A NULL options pointer means the defaults.
 */
#ifndef ROWPART_ROWPART_H
#define ROWPART_ROWPART_H

#include "rowpart/array.h"
#include "rowpart/base.h"
#include "rowpart/bins.h"
#include "rowpart/bootstrap.h"
#include "rowpart/context.h"
#include "rowpart/criterion.h"
#include "rowpart/cuts.h"
#include "rowpart/defaults.h"
#include "rowpart/forest.h"
#include "rowpart/grow.h"
#include "rowpart/histogram.h"
#include "rowpart/layout.h"
#include "rowpart/matrix.h"
#include "rowpart/partitioner.h"
#include "rowpart/quantile.h"
#include "rowpart/rank.h"
#include "rowpart/reduce.h"
#include "rowpart/scale.h"
#include "rowpart/scan.h"
#include "rowpart/select.h"
#include "rowpart/sort.h"
#include "rowpart/tree.h"

#endif
