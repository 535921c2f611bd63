#include "fence.h"

#if ROWPART_HAS_CUDA
#include <cuda_runtime_api.h>

static cudaError_t apply(cudaStream_t stream, void **fence, fence_action action) {
  if (action == FENCE_CREATE) {
    cudaEvent_t event = NULL;
    const cudaError_t error = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    *fence = event;
    return error;
  }
  /* A graph cannot depend on work outside it, so the caller must order its replays. */
  enum cudaStreamCaptureStatus capture;
  const cudaError_t error = cudaStreamIsCapturing(stream, &capture);
  if (error || capture != cudaStreamCaptureStatusNone) return error;
  return action == FENCE_WAIT ? cudaStreamWaitEvent(stream, *fence, 0)
                              : cudaEventRecord(*fence, stream);
}

const char *fence_apply(const rowpart_context *context, void **fence, fence_action action) {
  const int gpu = rowpart_context_gpu(context);
  if (gpu < 0) return NULL;
  int callers_gpu = gpu;
  cudaError_t error = cudaGetDevice(&callers_gpu);
  if (!error && callers_gpu != gpu) error = cudaSetDevice(gpu);
  if (!error) error = apply(rowpart_context_stream(context), fence, action);
  if (callers_gpu != gpu) (void)cudaSetDevice(callers_gpu);
  if (!error) return NULL;
  (void)cudaGetLastError();  // or the next launch would be blamed for it
  return cudaGetErrorString(error);
}

/* These run in destructors, which cannot report a failure. */

static int exchange_capture_mode(enum cudaStreamCaptureMode mode) {
  if (cudaThreadExchangeStreamCaptureMode(&mode)) (void)cudaGetLastError();
  return (int)mode;
}

int fence_begin_teardown(void *fence) {
  if (!fence) return 0;
  const int capture_mode = exchange_capture_mode(cudaStreamCaptureModeRelaxed);
  if (cudaEventSynchronize(fence)) (void)cudaGetLastError();
  return capture_mode;
}

void fence_end_teardown(int capture_mode) {
  exchange_capture_mode((enum cudaStreamCaptureMode)capture_mode);
}

void use_idle_stream(rowpart_context *context) {
  if (rowpart_context_gpu(context) >= 0) rowpart_context_set_stream(context, cudaStreamPerThread);
}

void fence_destroy(void *fence) {
  if (fence && cudaEventDestroy(fence)) (void)cudaGetLastError();
}

#else

const char *fence_apply(const rowpart_context *context, void **fence, fence_action action) {
  (void)context, (void)fence, (void)action;
  return NULL;
}

int fence_begin_teardown(void *fence) {
  (void)fence;
  return 0;
}

void fence_end_teardown(int capture_mode) { (void)capture_mode; }
void use_idle_stream(rowpart_context *context) { (void)context; }
void fence_destroy(void *fence) { (void)fence; }

#endif
