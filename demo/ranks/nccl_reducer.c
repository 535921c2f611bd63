/* A second thread starts NCCL and then watches it, because the main thread cannot do either safely.
 * If a rank fails to start, the others can stay in ncclCommInitRank() for ever. If a link fails
 * later, the stream never finishes, and only ncclCommGetAsyncError() tells. */
#include "ranks/nccl_reducer.h"

#if ROWPART_HAS_NCCL
#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <threads.h>

#include "support/say.h"

/* The library is hundreds of megabytes, so it is loaded only when it will be used. */
static struct {
  __typeof__(ncclGetUniqueId) *get_id;
  __typeof__(ncclCommInitRank) *open;
  __typeof__(ncclAllReduce) *all_reduce;
  __typeof__(ncclCommGetAsyncError) *get_error;
  __typeof__(ncclCommDestroy) *close;
  __typeof__(ncclGetErrorString) *explain;
} nccl;

/* Static, because a watcher that is stuck in NCCL is left behind. */
static struct {
  pthread_t thread;
  int gpu;
  ncclUniqueId id;
  ncclComm_t communicator;
  atomic_int start_result; /* ncclInProgress until the start has ended */
  atomic_bool is_in_use;   /* all ranks have started */
  atomic_bool must_stop;
} watcher = {.start_result = ncclInProgress};

static bool load_nccl(void) {
  void *library = dlopen("libnccl.so.2", RTLD_NOW);
  return library && (*(void **)&nccl.get_id = dlsym(library, "ncclGetUniqueId")) &&
         (*(void **)&nccl.open = dlsym(library, "ncclCommInitRank")) &&
         (*(void **)&nccl.all_reduce = dlsym(library, "ncclAllReduce")) &&
         (*(void **)&nccl.get_error = dlsym(library, "ncclCommGetAsyncError")) &&
         (*(void **)&nccl.close = dlsym(library, "ncclCommDestroy")) &&
         (*(void **)&nccl.explain = dlsym(library, "ncclGetErrorString"));
}

static void sleep_between_polls(void) { thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL); }

/* Only the main thread may call MPI_Abort(), but a launcher also ends the job when a rank exits. */
static void exit_on_fault(void) {
  ncclResult_t fault = ncclSuccess;
  const ncclResult_t result = nccl.get_error(watcher.communicator, &fault);
  if (result != ncclSuccess) fault = result;
  if (fault == ncclSuccess || fault == ncclInProgress) return;
  mute(false);
  say("rowpart-gbdt: NCCL failed on rank %d: %s", this_process().rank, nccl.explain(fault));
  _Exit(EXIT_FAILURE);
}

static void *start_and_watch(void *unused) {
  const process_info mine = this_process();
  cudaSetDevice(watcher.gpu);  // each thread has its own current GPU
  watcher.start_result = nccl.open(&watcher.communicator, mine.ranks, watcher.id, mine.rank);
  for (; !watcher.must_stop; sleep_between_polls()) {
    if (watcher.is_in_use) exit_on_fault();
  }
  return unused;
}

/* Returns, on every rank, as soon as all have started or one has failed. */
static ncclResult_t start_on_all_ranks(void) {
  const ncclResult_t own = this_process().rank == 0 ? nccl.get_id(&watcher.id) : ncclSuccess;
  ncclResult_t error = (ncclResult_t)max_over_ranks(own);
  if (error != ncclSuccess) return error;
  merge_over_ranks(&watcher.id, sizeof watcher.id);
  if (pthread_create(&watcher.thread, NULL, start_and_watch, NULL) != 0) {
    watcher.start_result = ncclSystemError;
  }
  for (;; sleep_between_polls()) {
    const ncclResult_t result = watcher.start_result;
    error = (ncclResult_t)max_over_ranks(result == ncclInProgress ? ncclSuccess : result);
    if (error != ncclSuccess || !max_over_ranks(result == ncclInProgress)) return error;
  }
}

static int reduce_by_nccl(void *communicator, int64_t *values, int64_t count,
                          rowpart_reduction operation, void *stream) {
  return (int)nccl.all_reduce(values, values, count, ncclInt64,
                              operation == ROWPART_REDUCE_SUM ? ncclSum : ncclMax, communicator,
                              stream);
}

static void close_nccl(void *communicator) {
  watcher.must_stop = true;
  pthread_join(watcher.thread, NULL);
  nccl.close(communicator);
}

bool open_nccl_reducer(int gpu, reducer *self, failure *why) {
  if (max_over_ranks(!load_nccl())) return REFUSE(why, "libnccl.so.2 was not found");
  watcher.gpu = gpu;
  const ncclResult_t error = start_on_all_ranks();
  if (error != ncclSuccess) {
    watcher.must_stop = true;
    return REFUSE(why, "NCCL did not start: %s", nccl.explain(error));
  }
  watcher.is_in_use = true;
  *self = (reducer){.reduce = reduce_by_nccl, .close = close_nccl, .state = watcher.communicator};
  return true;
}
#endif
