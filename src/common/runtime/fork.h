/* Running independent tasks of one call side by side: a thread each on the CPU, and a stream each
 * on a GPU.
 *
 * A task gets a *fork* of the context, with one thread, or a stream that starts after the context's
 * queued work. A fork has its own scratch memory and message. It shares the latch, which a task may
 * read but not raise, and what it allocates belongs to the context. */
#ifndef RP_COMMON_FORK_H
#define RP_COMMON_FORK_H

#include "common/runtime/context.h"

/* While the fork measures scratch memory, a task does nothing else. On a GPU it must not wait. */
typedef rowpart_status (*rp_task)(rowpart_context *fork, void *state, int32_t index);

/* Runs every task below `count`, and returns the failure of the lowest that fails. The context's
 * later work follows all of theirs. */
rowpart_status rp_run_forked(rowpart_context *context, int32_t count, rp_task task, void *state);

#endif
