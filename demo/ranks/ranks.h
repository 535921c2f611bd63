/* The processes that train together. A plain run is a team of one, for which all this is trivial.
 *
 * Every rank scans the whole of a file, and keeps every Nth row, starting from its own number. What
 * depends on all the rows is summed as integers or gathered, so the rank count never shows. */
#ifndef DEMO_RANKS_RANKS_H
#define DEMO_RANKS_RANKS_H

#include "mpi/transport.h"
#include "support/failure.h"

/* Joins the others if mpirun started this process. From then on only rank 0 is heard. */
bool join_team(failure *why);

/* Ends this rank's part with an exit code, and calls `report` on one rank if any has failed. A
 * failure ends the whole job at once, unless the others are about to end too. */
void leave_team(int exit_code, void (*report)(int, const failure *), const failure *why);

bool is_under_mpirun(void);
seat my_seat(void);

/* Rows of a file are numbered from 0. */
static inline bool is_my_row(int64_t file_row) {
  const seat mine = my_seat();
  return mine.ranks == 1 || file_row % mine.ranks == mine.rank;
}

static inline int64_t file_row_of(int64_t my_row) {
  const seat mine = my_seat();
  return my_row * mine.ranks + mine.rank;
}

/* ---- Every rank must make each of these calls, in the same order. Memory is the host's. ---- */

void reduce_over_team(int64_t *values, int64_t count, rowpart_reduction operation);
int64_t team_sum(int64_t value);
int64_t team_max(int64_t value);

/* Each byte must be 0 on all ranks but one, and becomes that one's. */
void merge_over_team(void *bytes, size_t count);

enum { EVERY_RANK = -1 };

/* Gives the rank `to` the values of all ranks, end to end, which it must free, and their number.
 * The others get NULL. */
float *gather_floats(const float *own, int64_t count, int to, int64_t *total);

#endif
