/* What the demo needs of the CUDA runtime, for C. Only a CUDA build defines these. */
#ifndef DEMO_DEVICE_GPU_H
#define DEMO_DEVICE_GPU_H

#include "rowpart/context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Owns a stream, because the default stream cannot be captured, and counts the memory in use. */
typedef struct gpu_session gpu_session;

/* Sets the stream and the allocator of `options`. */
gpu_session *open_gpu_session(rowpart_context_options *options);
void close_gpu_session(gpu_session *session);

/* The most bytes that were allocated at once since the last call. */
size_t read_and_reset_gpu_peak(gpu_session *session);

typedef struct gpu_graph gpu_graph;

/* Records the work that `queue_work` puts on the context's stream, without running it. NULL if it
 * cannot be recorded, as when it has to wait. */
gpu_graph *record_gpu_graph(rowpart_context *context, rowpart_status (*queue_work)(void *state),
                            void *state);
rowpart_status replay_gpu_graph(rowpart_context *context, gpu_graph *graph);
void free_gpu_graph(gpu_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
