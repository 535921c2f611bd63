#include "mpi/transport.h"

#include <mpi.h>
#include <threads.h>

/* MPI counts in int. */
enum { MOST_PER_CALL = 1 << 27 };

/* Separate, because a rank that has failed has skipped collective calls on MPI_COMM_WORLD. */
static MPI_Comm exit_communicator;

static process_info join(void) {
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_dup(MPI_COMM_WORLD, &exit_communicator);
  process_info mine;
  MPI_Comm_rank(MPI_COMM_WORLD, &mine.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &mine.ranks);
  MPI_Comm machine;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, mine.rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &mine.local_rank);
  MPI_Comm_size(machine, &mine.local_ranks);
  MPI_Comm_free(&machine);
  return mine;
}

static int chunk_of(int64_t rest) { return rest < MOST_PER_CALL ? (int)rest : MOST_PER_CALL; }

static void all_reduce(int64_t *values, int64_t count, rowpart_reduction operation) {
  for (int64_t done = 0; done < count; done += MOST_PER_CALL) {
    MPI_Allreduce(MPI_IN_PLACE, values + done, chunk_of(count - done), MPI_INT64_T,
                  operation == ROWPART_REDUCE_SUM ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
  }
}

static void send_bytes(const void *bytes, int64_t count, int to) {
  for (int64_t done = 0; done < count; done += MOST_PER_CALL) {
    MPI_Send((const char *)bytes + done, chunk_of(count - done), MPI_BYTE, to, 0, MPI_COMM_WORLD);
  }
}

static void receive_bytes(void *bytes, int64_t count, int from) {
  for (int64_t done = 0; done < count; done += MOST_PER_CALL) {
    MPI_Recv((char *)bytes + done, chunk_of(count - done), MPI_BYTE, from, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
  }
}

static int max_at_exit(int value, double seconds) {
  static int highest;  // after a timeout, MPI still holds its address
  highest = value;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &highest, 1, MPI_INT, MPI_MAX, exit_communicator, &request);
  const double deadline = MPI_Wtime() + seconds;
  for (int is_done; MPI_Wtime() < deadline;) {
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    if (is_done) return highest;
    thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  return -1;
}

static void leave(void) { MPI_Finalize(); }

static void abort_job(int exit_code) { MPI_Abort(MPI_COMM_WORLD, exit_code); }

const transport mpi_transport = {join,        all_reduce, send_bytes, receive_bytes,
                                 max_at_exit, leave,      abort_job};
