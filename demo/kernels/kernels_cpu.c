#include "kernels/kernels.h"

#include "support/smaller.h"

enum { BLOCK_ROWS = 1024, ROWS_WORTH_THREADS = 8192 };

/* softmax_loss() for a block of rows, a class at a time. */
static void softmax_losses(loss_job job, int64_t first, int64_t count, float *losses) {
  const float *margins = job.margins + first, *labels = job.labels + first;
  float largest[BLOCK_ROWS], sums[BLOCK_ROWS] = {0};
  memcpy(largest, margins, count * sizeof *largest);
  for (int64_t k = 1; k < job.outputs; ++k) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) largest[i] = larger(margins[k * job.rows + i], largest[i]);
  }
  for (int64_t k = 0; k < job.outputs; ++k) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i)
      sums[i] += portable_exp(margins[k * job.rows + i] - largest[i]);
  }
  for (int64_t k = 0; k < job.outputs; ++k) {
    rowpart_pair *pairs = job.pairs + k * job.rows + first;
    for (int64_t i = 0; i < count; ++i) {
      const rowpart_pair pair = class_pair((softmax){largest[i], sums[i]},
                                           margins[k * job.rows + i], labels[i] == (float)k);
      pairs[i].gradient = pair.gradient;
      pairs[i].hessian = pair.hessian;
    }
  }
  for (int64_t i = 0; i < count; ++i) losses[i] = margins[(int64_t)labels[i] * job.rows + i];
  for (int64_t i = 0; i < count; ++i)
    losses[i] = label_loss((softmax){largest[i], sums[i]}, losses[i]);
}

/* Each objective has its own loop, and so has the sum, so that the compiler can vectorise them. */
static void compute_block(loss_job job, int64_t first, int64_t count, exact_sum *sum) {
  float losses[BLOCK_ROWS];
  if (job.goal == SQUARED_ERROR) {  // NOLINT(bugprone-branch-clone): it cannot see into the pragmas
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) losses[i] = squared_error(&job, first + i);
  } else if (job.goal == LOGISTIC) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) losses[i] = logistic_loss(&job, first + i);
  } else if (job.goal == ABSOLUTE_ERROR) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) losses[i] = absolute_error(&job, first + i);
  } else if (job.goal == QUANTILE_ERROR) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) losses[i] = quantile_error(&job, first + i);
  } else {
    softmax_losses(job, first, count, losses);
  }
  for (int64_t i = 0; i < count; ++i) add_exactly(sum, weigh_row(&job, first + i, losses[i]));
}

static int threads_for(const rowpart_context *context, int64_t rows) {
  return rows > ROWS_WORTH_THREADS ? rowpart_context_threads(context) : 1;
}

static rowpart_status compute_loss(rowpart_context *context, const loss_job *job) {
#pragma omp parallel num_threads(threads_for(context, job->rows))
  {
    exact_sum mine = {{0}};
#pragma omp for nowait
    for (int64_t first = 0; first < job->rows; first += BLOCK_ROWS) {
      compute_block(*job, first, smaller(job->rows - first, BLOCK_ROWS), &mine);
    }
#pragma omp critical
    add_sum(job->loss, &mine);
  }
  return ROWPART_OK;
}

static rowpart_status shrink_leaves(rowpart_context *context, const shrink_job *job) {
  (void)context;
  for (int64_t node = 0; node < job->nodes; ++node) shrink_leaf(job, node);
  return ROWPART_OK;
}

static rowpart_status add_leaves(rowpart_context *context, const add_job *job) {
#pragma omp parallel for num_threads(threads_for(context, job->outputs * job->rows))
  for (int64_t output = 0; output < job->outputs; ++output) {
    for (int64_t row = 0; row < job->rows; ++row) add_leaf(job, output, row);
  }
  return ROWPART_OK;
}

const kernels cpu_kernels = {compute_loss, shrink_leaves, add_leaves};
