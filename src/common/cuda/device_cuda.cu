// A CUDA GPU as a device: finding it, its memory, and waiting for it.
#include <cstdio>

#include "common/cuda/queue.cuh"

namespace {

// Never launched. Its attributes tell whether, and from which code, this build runs on the GPU.
__global__ void probe() {}

rowpart_status no_gpu(rowpart_context *context, cudaError_t error) {
  cudaGetLastError();
  if (error != cudaErrorInsufficientDriver) {
    return RP_FAIL(context, ROWPART_ERROR_NO_DEVICE, "no usable GPU: %s",
                   cudaGetErrorString(error));
  }
  // The runtime has this one error for a driver that is missing and for one that is old.
  int driver = 0;
  cudaDriverGetVersion(&driver);
  RP_REQUIRE(context, driver, ROWPART_ERROR_NO_DEVICE, "no usable GPU: no driver is installed");
  return RP_FAIL(context, ROWPART_ERROR_NO_DEVICE,
                 "no usable GPU: the driver is too old: it supports CUDA %d.%d, and this rowpart "
                 "was built with %d.%d",
                 driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                 CUDART_VERSION % 1000 / 10);
}

rowpart_status choose_gpu(rowpart_context *context, int wanted) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count)) return no_gpu(context, error);
  RP_REQUIRE(context, wanted < count, ROWPART_ERROR_NO_DEVICE, "no GPU %d: this machine has %d",
             wanted, count);
  context->gpu.ordinal = wanted;
  const cudaError_t error = wanted < 0 ? cudaGetDevice(&context->gpu.ordinal) : cudaSuccess;
  return error ? no_gpu(context, error) : ROWPART_OK;
}

rowpart_status open_gpu(rowpart_context *context, const rowpart_context_options *options) {
  RP_TRY(choose_gpu(context, options->gpu));
  rp::queue queue(context);
  cudaFuncAttributes code;
  if (const cudaError_t error = cudaFuncGetAttributes(&code, probe)) return no_gpu(context, error);
  RP_TRY(rp_refuse_capture(context, "create a context"));

  rp_gpu &gpu = context->gpu;
  cudaDeviceProp properties;
  if (!queue.check(cudaGetDeviceProperties(&properties, gpu.ordinal))) return queue.status();
  gpu.multiprocessors = properties.multiProcessorCount;
  gpu.threads_per_multiprocessor = properties.maxThreadsPerMultiProcessor;
  gpu.shared_bytes = gpu.device_shared_bytes = properties.sharedMemPerBlockOptin;
  if (options->max_shared_bytes) {
    gpu.shared_bytes = std::min<size_t>(gpu.shared_bytes, options->max_shared_bytes);
  }
  gpu.l2_bytes = properties.l2CacheSize;
  // The code's age counts, not the card's: older PTX has no instruction to await a kernel. And only
  // from CUDA 12.3 can a graph hold such a launch.
  int driver = 0;
  queue.check(cudaDriverGetVersion(&driver));
  gpu.has_dependent_launch = code.ptxVersion >= 90 && driver >= 12030;
  std::snprintf(context->device_name, sizeof context->device_name, "%.63s", properties.name);

  if (queue.check(cudaHostAlloc(&context->latch.fault, sizeof(rp_fault), cudaHostAllocMapped))) {
    *context->latch.fault = {};
  }
  return queue.status();
}

void close_gpu(rowpart_context *context) {
  rp::queue queue(context);
  queue.check(cudaFreeHost(context->latch.fault));
  if (context->fork_event) queue.check(cudaEventDestroy(cudaEvent_t(context->fork_event)));
  for (void *stream : context->forked_streams) {
    if (stream) queue.check(cudaStreamDestroy(cudaStream_t(stream)));
  }
}

void *allocate(rowpart_context *context, size_t bytes) {
  rp::queue queue(context);
  const rowpart_allocator &hooks = context->allocator;
  if (hooks.allocate)
    return hooks.allocate(hooks.state, bytes, ROWPART_MEMORY_DEVICE, context->stream);
  void *block = nullptr;
  return queue.check(cudaMalloc(&block, bytes)) ? block : nullptr;
}

void release(rowpart_context *context, void *block, size_t bytes) {
  rp::queue queue(context);
  const rowpart_allocator &hooks = context->allocator;
  if (hooks.release)
    return hooks.release(hooks.state, block, bytes, ROWPART_MEMORY_DEVICE, context->stream);
  queue.check(cudaStreamSynchronize(queue.stream()));
  queue.check(cudaFree(block));
}

rowpart_status copy(rowpart_context *context, void *to, const void *from, size_t bytes) {
  rp::queue queue(context);
  queue.check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue.stream()));
  return queue.status();
}

rowpart_status fill(rowpart_context *context, void *device, uint8_t byte, size_t bytes) {
  rp::queue queue(context);
  queue.check(cudaMemsetAsync(device, byte, bytes, queue.stream()));
  return queue.status();
}

rowpart_status synchronize(rowpart_context *context) {
  rp::queue queue(context);
  queue.check(cudaStreamSynchronize(queue.stream()));
  return queue.status();
}

bool is_capturing(rowpart_context *context) {
  rp::queue queue(context);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  queue.check(cudaStreamIsCapturing(queue.stream(), &capture));
  return capture != cudaStreamCaptureStatusNone;
}

// A wait takes the event as it was last recorded, so one event serves them all.
void order_streams(rp::queue &queue, void *event, void *earlier, void *later) {
  queue.check(cudaEventRecord(cudaEvent_t(event), cudaStream_t(earlier)));
  queue.check(cudaStreamWaitEvent(cudaStream_t(later), cudaEvent_t(event)));
}

rowpart_status fork_streams(rowpart_context *context, int count) {
  rp::queue queue(context);
  cudaEvent_t event;
  if (!context->fork_event && queue.check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming)))
    context->fork_event = event;
  for (int i = 0; i < count && queue.is_live(); ++i) {
    void *&forked = context->forked_streams[i];
    cudaStream_t stream;
    if (!forked && queue.check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)))
      forked = stream;
    if (forked) order_streams(queue, context->fork_event, context->stream, forked);
  }
  return queue.status();
}

rowpart_status join_streams(rowpart_context *context, int count) {
  rp::queue queue(context);
  for (int i = 0; i < count; ++i)
    order_streams(queue, context->fork_event, context->forked_streams[i], context->stream);
  return queue.status();
}

}  // namespace

const rp_device_backend rp_device_cuda = {open_gpu,     close_gpu,   allocate,    release,
                                          copy,         fill,        synchronize, is_capturing,
                                          fork_streams, join_streams};
