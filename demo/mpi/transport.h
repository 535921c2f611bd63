/* The MPI calls that the demo needs, in a module that is loaded only under an MPI launcher. A
 * failure of MPI ends the job, so nothing here returns a status. */
#ifndef DEMO_MPI_TRANSPORT_H
#define DEMO_MPI_TRANSPORT_H

#include "rowpart/reduce.h"

typedef struct process_info {
  int rank, ranks;
  int local_rank, local_ranks; /* on this machine */
} process_info;

typedef struct transport {
  process_info (*join)(void);
  void (*all_reduce)(int64_t *values, int64_t count, rowpart_reduction operation);
  void (*send)(const void *bytes, int64_t count, int to);
  void (*receive)(void *bytes, int64_t count, int from);
  /* The maximum of `value` over the ranks, or -1 if some rank has not called this within `seconds`.
   * It works even if another collective call is unfinished. */
  int (*max_at_exit)(int value, double seconds);
  void (*leave)(void);
  void (*abort)(int exit_code);
} transport;

extern const transport mpi_transport;

#endif
