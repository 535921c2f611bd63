#include "ranks/reducer.h"

#include "support/heap.h"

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
#include <dlfcn.h>
#include <nccl.h>

/* The library is hundreds of megabytes, so it is loaded only when it will be used. */
static struct {
  __typeof__(ncclGetUniqueId) *get_id;
  __typeof__(ncclCommInitRank) *open;
  __typeof__(ncclAllReduce) *all_reduce;
  __typeof__(ncclCommDestroy) *close;
  __typeof__(ncclGetErrorString) *explain;
} nccl;

static bool load_nccl(void) {
  void *library = dlopen("libnccl.so.2", RTLD_NOW);
  return library && (*(void **)&nccl.get_id = dlsym(library, "ncclGetUniqueId")) &&
         (*(void **)&nccl.open = dlsym(library, "ncclCommInitRank")) &&
         (*(void **)&nccl.all_reduce = dlsym(library, "ncclAllReduce")) &&
         (*(void **)&nccl.close = dlsym(library, "ncclCommDestroy")) &&
         (*(void **)&nccl.explain = dlsym(library, "ncclGetErrorString"));
}

static int reduce_by_nccl(void *communicator, int64_t *values, int64_t count,
                          rowpart_reduction operation, void *stream) {
  return (int)nccl.all_reduce(values, values, count, ncclInt64,
                              operation == ROWPART_REDUCE_SUM ? ncclSum : ncclMax, communicator,
                              stream);
}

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

static bool open_nccl(reducer *self, failure *why) {
  const process_info mine = this_process();
  ncclUniqueId id = {{0}};
  ncclResult_t result = mine.rank == 0 ? nccl.get_id(&id) : ncclSuccess;
  ncclComm_t communicator = NULL;
  if (result == ncclSuccess) {
    merge_over_ranks(&id, sizeof id);
    result = nccl.open(&communicator, mine.ranks, id, mine.rank);
  }
  *self = (reducer){reduce_by_nccl, communicator, false, "NCCL"};
  return result == ncclSuccess || REFUSE(why, "NCCL: %s", nccl.explain(result));
}
#endif

bool open_reducer(const rowpart_context *context, reducer *self, failure *why) {
  (void)context, (void)why;
  *self = (reducer){0};
  if (!is_under_mpi()) return true;
  *self = (reducer){reduce_by_mpi, NULL, true, "MPI"};
#if ROWPART_HAS_CUDA
  if (rowpart_context_device(context) == ROWPART_DEVICE_CUDA) self->reduce = reduce_through_host;
#endif
#if ROWPART_HAS_NCCL
  if (!has_every_rank_its_own_gpu(context)) return true;
  if (sum_over_ranks(load_nccl()) == this_process().ranks) return open_nccl(self, why);
  self->how = "MPI, as libnccl.so.2 was not found";
#endif
  return true;
}

void close_reducer(const reducer *self) {
  (void)self;
#if ROWPART_HAS_NCCL
  if (self->reduce == reduce_by_nccl) nccl.close(self->state);
#endif
}
