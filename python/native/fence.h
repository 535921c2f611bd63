/* All work of a context shares its scratch memory, so it must stay in order even when Python's
 * current stream changes between calls. A fence is a CUDA event that is recorded after each call,
 * and that the next call's stream waits for. Waiting for the old stream would not do, since it may
 * have been destroyed. A CPU context's fence is NULL, and does nothing. */
#ifndef RP_PYTHON_FENCE_H
#define RP_PYTHON_FENCE_H

#include <rowpart/context.h>

typedef enum fence_action {
  FENCE_CREATE,
  FENCE_WAIT,  /* makes the context's stream wait for the fence */
  FENCE_RECORD /* records the fence after all that is queued on that stream */
} fence_action;

/* Returns NULL, or the reason for a failure. */
const char *fence_apply(const rowpart_context *context, void **fence, fence_action action);

/* Python may destroy a handle at any time, even while a graph is being captured. Between these two
 * calls the thread may wait and free memory without invalidating the capture. The first waits for
 * the fence, and returns the capture mode that the second restores. */
int fence_begin_teardown(void *fence);
void fence_end_teardown(int capture_mode);

/* Gives the context, between calls, a stream that its destructor can always wait for. The caller's
 * stream may be gone by then, and waiting for the default stream would invalidate a capture. */
void use_idle_stream(rowpart_context *context);

void fence_destroy(void *fence);

#endif
