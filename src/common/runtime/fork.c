#include "common/runtime/fork.h"

#include <omp.h>

#include "common/runtime/error.h"
#include "common/runtime/memory.h"

enum { FORKS_THAT_FILL_GPU = 3 }; /* as measured on an H100 */

typedef struct forking {
  rp_task task;
  void *state;
  int32_t count, forks;
  size_t scratch_each;
  rowpart_context blank; /* what each fork starts as */

  /* Under the lock. */
  int32_t first_failed;
  rowpart_status status;
  char message[ROWPART_MESSAGE_SIZE];
} forking;

static void run_task(forking *self, int32_t index, void *stream, char *scratch) {
  rowpart_context fork = self->blank;
  fork.stream = stream;
  fork.scratch = (rp_scratch_block){scratch, self->scratch_each, .must_stay = true};
  const rowpart_status status = self->task(&fork, self->state, index);
  if (!fork.scratch.must_stay) rp_release(&fork, ROWPART_MEMORY_DEVICE, fork.scratch.memory);
  omp_set_lock(fork.parent_lock);
  if (status != ROWPART_OK && index < self->first_failed) {
    self->first_failed = index;
    self->status = status;
    memcpy(self->message, fork.message, sizeof self->message);
  }
  omp_unset_lock(fork.parent_lock);
}

static void run_on_threads(forking *self, char *scratch) {
#pragma omp parallel for schedule(dynamic) num_threads(self->forks)
  for (int32_t index = 0; index < self->count; ++index)
    run_task(self, index, NULL, scratch + omp_get_thread_num() * self->scratch_each);
}

static rowpart_status run_on_streams(rowpart_context *context, forking *self, char *scratch) {
  const rp_device_backend *device = RP_BACKEND(context, device);
  RP_TRY(device->fork_streams(context, self->forks));
  for (int32_t index = 0; index < self->count; ++index) {
    const int32_t fork = index % self->forks;
    run_task(self, index, context->forked_streams[fork], scratch + fork * self->scratch_each);
  }
  return device->join_streams(context, self->forks);
}

static rowpart_status run_tasks(rowpart_context *context, const void *job, rp_arena *arena) {
  forking self = *(const forking *)job;
  char *scratch = rp_arena_take(arena, self.forks, self.scratch_each);
  if (!arena->base) return ROWPART_OK;
  if (context->device == ROWPART_DEVICE_CPU) {
    run_on_threads(&self, scratch);
  } else {
    RP_TRY(run_on_streams(context, &self, scratch));
  }
  return self.status ? RP_FAIL(context, self.status, "%s", self.message) : ROWPART_OK;
}

rowpart_status rp_run_forked(rowpart_context *context, int32_t count, rp_task task, void *state) {
  const int32_t most_forks =
      context->device == ROWPART_DEVICE_CPU ? context->threads : RP_MOST_FORKED_STREAMS;
  forking self = {task,
                  state,
                  count,
                  count < most_forks ? count : most_forks,
                  .blank = *context,
                  .first_failed = count};
  omp_lock_t lock;
  self.blank.threads = 1;
  /* A launch then pays its fixed costs on fewer multiprocessors. And a kernel that started early
   * would hold those that another fork could use. */
  self.blank.gpu.multiprocessors /=
      self.forks < FORKS_THAT_FILL_GPU ? self.forks : FORKS_THAT_FILL_GPU;
  self.blank.gpu.multiprocessors += self.blank.gpu.multiprocessors == 0;
  self.blank.gpu.has_dependent_launch = false;
  self.blank.parent = context;
  self.blank.parent_lock = &lock;
  self.blank.measured_scratch = NULL;

  rowpart_context measuring = self.blank;
  measuring.measured_scratch = &self.scratch_each;
  for (int32_t index = 0; index < count; ++index) {
    const rowpart_status status = task(&measuring, state, index);
    RP_REQUIRE(context, status == ROWPART_OK, status, "%s", measuring.message);
  }
  omp_init_lock(&lock);
  const rowpart_status status = rp_run_with_scratch(context, run_tasks, &self, NULL);
  omp_destroy_lock(&lock);
  return status;
}
