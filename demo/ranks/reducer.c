#include "ranks/reducer.h"

#include <string.h>

#include "ranks/nccl_reducer.h"
#include "support/heap.h"
#include "support/say.h"

static int reduce_by_mpi(void *state, int64_t *values, int64_t count, rowpart_reduction operation,
                         void *stream) {
  (void)state, (void)stream;
  reduce_over_ranks(values, count, operation);
  return 0;
}

#if ROWPART_HAS_CUDA
#include <cuda_runtime_api.h>

void choose_gpu_for_rank(void) {
  int gpus = 0;
  if (is_under_mpi() && cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
    cudaSetDevice(this_process().local_rank % gpus);
  }
  cudaGetLastError();  // if there is none, the library will say why
}

static int reduce_through_host(void *state, int64_t *values, int64_t count,
                               rowpart_reduction operation, void *stream) {
  const size_t bytes = count * sizeof *values;
  int64_t *staged = allocated(malloc(bytes));
  cudaError_t error = cudaMemcpyAsync(staged, values, bytes, cudaMemcpyDeviceToHost, stream);
  if (!error) error = cudaStreamSynchronize(stream);
  if (!error) reduce_by_mpi(state, staged, count, operation, stream);
  if (!error) error = cudaMemcpyAsync(values, staged, bytes, cudaMemcpyHostToDevice, stream);
  if (!error) error = cudaStreamSynchronize(stream);
  free(staged);
  return (int)error;
}
#else
void choose_gpu_for_rank(void) {}
#endif

#if ROWPART_HAS_NCCL
/* Compares UUIDs, because a GPU's number depends on each process's CUDA_VISIBLE_DEVICES. */
static bool has_every_rank_its_own_gpu(const rowpart_context *context) {
  const process_info mine = this_process();
  struct cudaDeviceProp gpu;
  bool has_own = rowpart_context_device(context) == ROWPART_DEVICE_CUDA &&
                 cudaGetDeviceProperties(&gpu, rowpart_context_gpu(context)) == cudaSuccess;
  cudaUUID_t *ids = NEW_ARRAY(cudaUUID_t, mine.ranks);
  if (has_own) ids[mine.rank] = gpu.uuid;
  merge_over_ranks(ids, mine.ranks * sizeof *ids);
  for (int rank = 0; rank < mine.rank; ++rank) {
    has_own = has_own && memcmp(&ids[rank], &ids[mine.rank], sizeof *ids) != 0;
  }
  free(ids);
  return sum_over_ranks(has_own) == mine.ranks;
}
#endif

void open_reducer(const rowpart_context *context, reducer *self) {
  (void)context;
  *self = (reducer){0};
  if (!is_under_mpi()) return;
  *self = (reducer){.reduce = reduce_by_mpi, .waits = true};
#if ROWPART_HAS_CUDA
  if (rowpart_context_device(context) == ROWPART_DEVICE_CUDA) self->reduce = reduce_through_host;
#endif
  failure no_nccl = {""};
  bool uses_nccl = false;
#if ROWPART_HAS_NCCL
  uses_nccl = has_every_rank_its_own_gpu(context) &&
              open_nccl_reducer(rowpart_context_gpu(context), self, &no_nccl);
#endif
  say("ranks: %d, reducing through %s%s%s", this_process().ranks, uses_nccl ? "NCCL" : "MPI",
      *no_nccl.message ? ", as " : "", no_nccl.message);
}

void close_reducer(const reducer *self) {
  if (self->close) self->close(self->state);
}
