#include "device/gpu.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

struct gpu_session {
  cudaStream_t stream = nullptr;
  size_t bytes = 0, peak = 0;
};

namespace {

void *allocate(void *state, size_t bytes, rowpart_memory memory, void *) {
  if (memory == ROWPART_MEMORY_HOST) return std::malloc(bytes);
  void *block;
  if (cudaMalloc(&block, bytes) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  gpu_session &session = *static_cast<gpu_session *>(state);
  session.bytes += bytes;
  session.peak = std::max(session.peak, session.bytes);
  return block;
}

void release(void *state, void *block, size_t bytes, rowpart_memory memory, void *) {
  if (memory == ROWPART_MEMORY_HOST) return std::free(block);
  static_cast<gpu_session *>(state)->bytes -= bytes;
  cudaFree(block);
}

cudaStream_t stream_of(rowpart_context *context) {
  return static_cast<cudaStream_t>(rowpart_context_stream(context));
}

}  // namespace

gpu_session *open_gpu_session(rowpart_context_options *options) {
  auto *session = new gpu_session;
  // Failing that, the default stream does the same work without graphs.
  if (cudaStreamCreate(&session->stream) != cudaSuccess) session->stream = nullptr;
  options->stream = session->stream;
  options->allocator = {allocate, release, session};
  return session;
}

void close_gpu_session(gpu_session *session) {
  if (session->stream) cudaStreamDestroy(session->stream);
  delete session;
}

size_t read_and_reset_gpu_peak(gpu_session *session) {
  return std::exchange(session->peak, session->bytes);
}

gpu_graph *record_gpu_graph(rowpart_context *context, rowpart_status (*queue_work)(void *state),
                            void *state) {
  const cudaStream_t stream = stream_of(context);
  cudaGraphExec_t replayable = nullptr;
  if (cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal) == cudaSuccess) {
    const rowpart_status status = queue_work(state);
    cudaGraph_t graph = nullptr;
    const bool is_whole =
        cudaStreamEndCapture(stream, &graph) == cudaSuccess && status == ROWPART_OK;
    if (!is_whole || cudaGraphInstantiate(&replayable, graph) != cudaSuccess) replayable = nullptr;
    if (graph) cudaGraphDestroy(graph);
  }
  cudaGetLastError();  // or the next launch would report a failed capture's error
  return reinterpret_cast<gpu_graph *>(replayable);
}

rowpart_status replay_gpu_graph(rowpart_context *context, gpu_graph *graph) {
  const auto replayable = reinterpret_cast<cudaGraphExec_t>(graph);
  return cudaGraphLaunch(replayable, stream_of(context)) == cudaSuccess ? ROWPART_OK
                                                                        : ROWPART_ERROR_CUDA;
}

void free_gpu_graph(gpu_graph *graph) {
  cudaGraphExecDestroy(reinterpret_cast<cudaGraphExec_t>(graph));
}
