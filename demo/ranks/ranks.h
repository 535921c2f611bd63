/* The MPI ranks that train together. A run without MPI is rank 0 of 1, and exchanges nothing.
 *
 * Every rank reads the whole file. Of N ranks, rank r keeps rows r, r + N, r + 2N and so on.
 * Whatever depends on all the rows is summed as integers or gathered, so no result depends on N. */
#ifndef DEMO_RANKS_RANKS_H
#define DEMO_RANKS_RANKS_H

#include "mpi/transport.h"
#include "support/failure.h"

/* Joins the others if a launcher such as mpirun or srun started several processes, and fails if it
 * cannot. From then on only rank 0 prints. */
bool join_ranks(failure *why);

/* Call this last. If any rank has failed, one of the failed ranks calls `report`. A failed rank
 * waits a moment for the others to finish, and aborts the whole job if they do not. */
void leave_ranks(int exit_code, void (*report)(int, const failure *), const failure *why);

bool is_under_mpi(void);
process_info this_process(void);

/* Rows of a file are numbered from 0. */
static inline bool is_my_row(int64_t file_row) {
  const process_info mine = this_process();
  return mine.ranks == 1 || file_row % mine.ranks == mine.rank;
}

static inline int64_t file_row_of(int64_t my_row) {
  const process_info mine = this_process();
  return my_row * mine.ranks + mine.rank;
}

/* ---- Every rank must make each of these calls, in the same order. Memory is the host's. ---- */

void reduce_over_ranks(int64_t *values, int64_t count, rowpart_reduction operation);
int64_t sum_over_ranks(int64_t value);
int64_t max_over_ranks(int64_t value);

/* Combines buffers that the ranks have filled in different places. Each byte must be 0 on all ranks
 * but one, and every rank receives that one's value. */
void merge_over_ranks(void *bytes, size_t count);

enum { EVERY_RANK = -1 };

/* Concatenates the values of all ranks on rank `to`, which must free them. The other ranks get
 * NULL. Every rank gets the number of values in `total`. */
float *gather_floats(const float *own, int64_t count, int to, int64_t *total);

#endif
