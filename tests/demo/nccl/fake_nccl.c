/* A libnccl.so.2 that fails in the way that FAKE_NCCL names, on the last rank. */
#include <nccl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_last_rank;
static atomic_bool has_reduced;

static bool is_mode(const char *name) {
  const char *mode = getenv("FAKE_NCCL");
  return mode && !strcmp(mode, name);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  (void)id;
  return is_mode("no-id") ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
  (void)commId;
  *comm = NULL;
  is_last_rank = rank == nranks - 1;
  while (is_mode("no-start") && !is_last_rank) pause();  // as it would wait for that rank
  return is_mode("no-start") ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  (void)sendbuff, (void)recvbuff, (void)count, (void)datatype, (void)op, (void)comm, (void)stream;
  has_reduced = true;
  while (is_mode("fault")) pause();  // stands for a stream that never finishes
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
  (void)comm;
  *asyncError = is_mode("fault") && is_last_rank && has_reduced ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  (void)comm;
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "a link is down" : "no network";
}
