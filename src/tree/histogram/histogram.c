#include "tree/histogram/histogram.h"

#include "tree/data/matrix.h"
#include "tree/partitioner/hints.h"

static const rp_fault_kind not_a_leaf = {ROWPART_ERROR_BATCH, "histogram", "node", "is not a leaf"};
static const rp_fault_kind bad_pair = {ROWPART_ERROR_DATA, "gradient pairs", "row",
                                       "is NaN, infinite or too large for the scale"};
static const rp_fault_kind bad_bin = {ROWPART_ERROR_DATA, "row", "feature",
                                      "has a bin that is neither missing nor below its bin count,"};
static const rp_fault_kind bad_zero_bin = {
    ROWPART_ERROR_DATA, "zero_bins", "feature",
    "has a bin that is neither missing nor below its bin count,"};

static rowpart_status read_bins(rowpart_context *context, const rowpart_matrix *matrix,
                                rp_histogram_job *job) {
  RP_TRY(rp_read_matrix(context, matrix, &job->matrix));
  const rowpart_matrix *bins = &job->matrix;
  const bool is_narrow = bins->encoding == ROWPART_BINS_8 || bins->encoding == ROWPART_BINS_16;
  RP_REQUIRE(context, is_narrow, ROWPART_ERROR_UNSUPPORTED,
             "histograms need a matrix of 8 or 16-bit bins");
  RP_REQUIRE(context, bins->features == job->batch.layout.features, ROWPART_ERROR_ARGUMENT,
             "the matrix has %" PRId64 " features, but the layout has %d", bins->features,
             job->batch.layout.features);
  return ROWPART_OK;
}

static bool nearly_fits_l2(const rowpart_context *context, const rowpart_matrix *matrix) {
  const int64_t row_bytes = matrix->features * (matrix->encoding == ROWPART_BINS_8 ? 1 : 2);
  return matrix->rows < RP_HISTOGRAM_MOST_STREAMED_L2S * (int64_t)context->gpu.l2_bytes / row_bytes;
}

static rowpart_status build(rowpart_context *context, const void *job, rp_arena *scratch) {
  return RP_BACKEND(context, histogram)->build(context, job, scratch);
}

rowpart_status rp_read_histogram_job(const rowpart_histograms *histograms,
                                     const rowpart_partitioner *partitioner,
                                     const rowpart_matrix *matrix,
                                     const rowpart_gradients *gradients, rp_histogram_job *job) {
  rowpart_context *context;
  *job = (rp_histogram_job){.faults = {&not_a_leaf, &bad_pair, &bad_bin, &bad_zero_bin}};
  RP_TRY(rp_read_histograms(histograms, &context, &job->batch));
  RP_REQUIRE_POINTER(context, partitioner);
  RP_REQUIRE(context, rowpart_partitioner_context(partitioner) == context, ROWPART_ERROR_ARGUMENT,
             "the partitioner and the layout belong to different contexts");
  job->latch = context->latch;
  job->likely_rows = rp_likely_root_rows(partitioner);
  RP_TRY(read_bins(context, matrix, job));
  job->streams_rows = nearly_fits_l2(context, &job->matrix) && job->batch.planes == 1;
  RP_TRY(rp_read_row_source(partitioner, gradients, &job->source));
  const rowpart_gradients *read = &job->source.gradients;
  if (read->classes) job->faults.bad_pair = &rp_bad_class;
  RP_REQUIRE(context, read->rows == job->matrix.rows, ROWPART_ERROR_ARGUMENT,
             "the gradients have %" PRId64 " rows, but the matrix has %" PRId64, read->rows,
             job->matrix.rows);
  RP_REQUIRE(context, read->outputs == job->batch.outputs, ROWPART_ERROR_ARGUMENT,
             "the gradients have %d outputs, but %d are needed", read->outputs, job->batch.outputs);
  return ROWPART_OK;
}

rowpart_status rp_build_histograms(rowpart_context *context, const rp_histogram_job *job) {
  if (job->batch.count == 0) return ROWPART_OK;
  if (job->matrix.row_offsets && context->device == ROWPART_DEVICE_CPU &&
      job->batch.layout.entries > RP_HISTOGRAM_MOST_UNBUCKETED_BINS)
    return rp_build_by_buckets(context, job);
  return rp_run_with_scratch(context, build, job, NULL);
}

rowpart_status rowpart_build_vector_histograms(const rowpart_histograms *histograms,
                                               const rowpart_partitioner *partitioner,
                                               const rowpart_matrix *matrix,
                                               const rowpart_gradients *gradients) {
  RP_TRACE_CALL();
  rp_histogram_job job;
  RP_TRY(rp_read_histogram_job(histograms, partitioner, matrix, gradients, &job));
  return rp_build_histograms(histograms->layout->context, &job);
}

rowpart_status rowpart_build_histograms(const rowpart_histograms *histograms,
                                        const rowpart_partitioner *partitioner,
                                        const rowpart_matrix *matrix, const rowpart_pair *pairs) {
  const rowpart_gradients gradients = rp_pairs_of_matrix(pairs, matrix);
  return rowpart_build_vector_histograms(histograms, partitioner, matrix, &gradients);
}
