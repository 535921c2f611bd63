#include "device/thread_spinning.h"

#include <omp.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Some microseconds, which cover most waits when the cores are not shared. */
#define SPINS_BEFORE_SLEEP "500"

void limit_thread_spinning(char *const *arguments) {
  if (getenv("OMP_WAIT_POLICY") || getenv("GOMP_SPINCOUNT")) return;
  // OpenMP has then bound this thread to one core, and a restart would see only that core.
  if (omp_get_proc_bind() != omp_proc_bind_false) return;
  if (setenv("OMP_WAIT_POLICY", "passive", 1) || setenv("GOMP_SPINCOUNT", SPINS_BEFORE_SLEEP, 1))
    return;
  // Not /proc/self/exe, which would rename the process. If this fails, only speed is lost.
  execv((const char *)getauxval(AT_EXECFN), arguments);  // NOLINT(performance-no-int-to-ptr)
}
