/* The all-reduce through NCCL. Only a build that has found nccl.h defines these. */
#ifndef DEMO_RANKS_NCCL_REDUCER_H
#define DEMO_RANKS_NCCL_REDUCER_H

#include "ranks/reducer.h"

/* Every rank must call this, with a GPU of its own. If NCCL cannot start on some rank, all return
 * false and leave `self` alone. Once it has started, a fault in NCCL ends the process. */
bool open_nccl_reducer(int gpu, reducer *self, failure *why);

#endif
