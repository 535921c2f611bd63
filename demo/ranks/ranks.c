#include "ranks/ranks.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include "support/heap.h"
#include "support/say.h"

/* Global, because a process can initialise MPI only once. */
static const transport *mpi;
static process_info mine = {0, 1, 0, 1};

/* Where launchers put the number of processes: Open MPI's; MPICH's and Intel MPI's; MVAPICH's; and
 * Slurm's srun. Slurm is last, because the others can run inside it. */
static const char *const size_variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                             "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", NULL};

bool join_ranks(failure *why) {
  const char *const *variable = size_variables;
  while (*variable && !getenv(*variable)) ++variable;
  const char *size = *variable ? getenv(*variable) : NULL;
  const long launched = size ? strtol(size, NULL, 10) : 1;
  // One process needs no MPI, and srun starts many a single one. But `mpirun -n 1` asks for MPI.
  if (launched <= 1 && variable != size_variables) return true;

  // Open MPI's own modules look for its symbols in the global scope.
  void *module = dlopen("rowpart-gbdt-mpi.so", RTLD_NOW | RTLD_GLOBAL);
  mpi = module ? dlsym(module, "mpi_transport") : NULL;
  if (mpi) mine = mpi->join();
  mute(mine.rank > 0);
  // Under another MPI's launcher each process is rank 0 of 1, and would train and write alone.
  return mine.ranks >= launched ||
         REFUSE(why,
                "%s says that %ld processes were started, but %s; build with the launcher's own "
                "MPI, or set %s=1 if each is meant to run alone",
                *variable, launched, mpi ? "this build's MPI cannot join them" : dlerror(),
                *variable);
}

void leave_ranks(int exit_code, void (*report)(int, const failure *), const failure *why) {
  mute(false);
  // Of the ranks that have failed, the lowest has the highest priority, and reports.
  const int priority = exit_code ? mine.ranks - mine.rank : 0;
  // Ranks usually all fail on the same line. If some are late, rank 0 times out first, and reports.
  const double seconds = !exit_code ? HUGE_VAL : mine.rank ? 2 : 1;
  const int highest = mpi ? mpi->max_at_exit(priority, seconds) : priority;
  if (exit_code && (highest == priority || highest < 0)) report(exit_code, why);
  if (!mpi) return;
  if (highest < 0) mpi->abort(exit_code);
  mpi->leave();
}

bool is_under_mpi(void) { return mpi != NULL; }

process_info this_process(void) { return mine; }

void reduce_over_ranks(int64_t *values, int64_t count, rowpart_reduction operation) {
  if (mine.ranks > 1) mpi->all_reduce(values, count, operation);
}

int64_t sum_over_ranks(int64_t value) {
  reduce_over_ranks(&value, 1, ROWPART_REDUCE_SUM);
  return value;
}

int64_t max_over_ranks(int64_t value) {
  reduce_over_ranks(&value, 1, ROWPART_REDUCE_MAX);
  return value;
}

void merge_over_ranks(void *bytes, size_t count) {
  if (mine.ranks == 1) return;
  const int64_t length = (int64_t)(count + sizeof(int64_t) - 1) / (int64_t)sizeof(int64_t);
  int64_t *words = memcpy(NEW_ARRAY(int64_t, length), bytes, count);
  reduce_over_ranks(words, length, ROWPART_REDUCE_SUM);
  memcpy(bytes, words, count);
  free(words);
}

static float *receive_all(const float *own, const int64_t *counts, int64_t total) {
  float *all = NEW_ARRAY(float, total), *next = all;
  for (int rank = 0; rank < mine.ranks; next += counts[rank++]) {
    const int64_t bytes = counts[rank] * (int64_t)sizeof *all;
    if (rank != mine.rank) {
      mpi->receive(next, bytes, rank);
    } else if (bytes) {
      memcpy(next, own, bytes);
    }
  }
  return all;
}

float *gather_floats(const float *own, int64_t count, int to, int64_t *total) {
  int64_t *counts = NEW_ARRAY(int64_t, mine.ranks), sum = 0;
  counts[mine.rank] = count;
  reduce_over_ranks(counts, mine.ranks, ROWPART_REDUCE_SUM);
  for (int rank = 0; rank < mine.ranks; ++rank) sum += counts[rank];
  *total = sum;

  float *all = NULL;
  for (int rank = 0; rank < mine.ranks; ++rank) {
    if (to != EVERY_RANK && to != rank) continue;
    if (rank == mine.rank) {
      all = receive_all(own, counts, sum);
    } else {
      mpi->send(own, count * (int64_t)sizeof *own, rank);
    }
  }
  free(counts);
  return all;
}
