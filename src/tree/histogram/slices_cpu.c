#include "tree/histogram/slices_cpu.h"

#include "common/cpu/threads_cpu.h"

static int32_t code_count(const rowpart_matrix *matrix) { return 1 << 8 * rp_bin_bytes(matrix); }

static bool may_be_bad(const rp_histogram_job *job, int32_t feature) {
  const int32_t bins = rp_bin_count(&job->batch.layout, feature);
  const int32_t missing = rp_missing_code(&job->matrix, feature), codes = code_count(&job->matrix);
  return !job->rows_are_checked && bins + (missing == bins) < codes;
}

/* ---- Near-constant features ---- */

static int32_t sampled_code(const rowpart_matrix *matrix, int sample, int32_t feature) {
  const int64_t row = sample * (matrix->rows / RP_HISTOGRAM_SAMPLED_ROWS);
  return rp_bin_at(matrix->elements, row * matrix->row_stride + feature, rp_bin_bytes(matrix));
}

/* -1 if no legal code is common. The candidate wins a majority vote among the first samples. */
static int32_t common_code(const rp_histogram_job *job, int32_t feature) {
  const rowpart_matrix *matrix = &job->matrix;
  int32_t candidate = 0;
  for (int sample = 0, lead = 0; sample < RP_HISTOGRAM_MOST_UNCOMMON_SAMPLES; ++sample) {
    const int32_t code = sampled_code(matrix, sample, feature);
    if (lead == 0) candidate = code;
    lead += code == candidate ? 1 : -1;
  }
  for (int sample = 0, others = 0; sample < RP_HISTOGRAM_SAMPLED_ROWS; ++sample) {
    others += sampled_code(matrix, sample, feature) != candidate;
    if (others > RP_HISTOGRAM_MOST_UNCOMMON_SAMPLES) return -1;
  }
  const bool is_legal = candidate < rp_bin_count(&job->batch.layout, feature) ||
                        candidate == rp_missing_code(matrix, feature);
  return is_legal ? candidate : -1;
}

/* Looking for a row's uncommon codes has a price of its own, which only enough features repay. */
static uint64_t find_near_constant(const rp_histogram_job *job, int32_t first, int32_t end,
                                   char *common_codes) {
  const rowpart_matrix *matrix = &job->matrix;
  if (matrix->feature_stride != 1 || matrix->features < RP_PROBE_FEATURES ||
      matrix->rows < RP_HISTOGRAM_SAMPLED_ROWS) {
    return 0;
  }
  uint64_t near_constant = 0;
  for (int32_t feature = first; feature < end; ++feature) {
    const int32_t code = rp_leaves_out(job, feature) ? -1 : common_code(job, feature);
    near_constant |= (uint64_t)(code >= 0) << (feature - first);
    if (rp_bin_bytes(matrix) == 1) {
      ((uint8_t *)common_codes)[feature] = (uint8_t)code;
    } else {
      ((uint16_t *)common_codes)[feature] = (uint16_t)code;
    }
  }
  return __builtin_popcountll(near_constant) >= RP_HISTOGRAM_FEWEST_NEAR_CONSTANT ? near_constant
                                                                                  : 0;
}

/* ---- Groups ---- */

/* For `count` rising features. If they are neighbours, others beside them fill the spare lanes,
 * so that one load serves. */
static rp_group group_of(const rp_histogram_job *job, const int32_t *features, int count) {
  const int32_t last_start = job->batch.layout.features - RP_GROUP_FEATURES;
  rp_group group = {.is_one_load = job->matrix.feature_stride == 1 && last_start >= 0 &&
                                   features[count - 1] - features[0] == count - 1,
                    .needs_no_clamp = true};
  if (group.is_one_load) group.first_summed = (int)rp_max(features[0] - last_start, 0);
  group.end_summed = group.first_summed + count;
  for (int lane = 0; lane < RP_GROUP_FEATURES; ++lane) {
    const int32_t feature = group.features[lane] = group.is_one_load
                                                       ? features[0] - group.first_summed + lane
                                                       : features[rp_min(lane, count - 1)];
    const int32_t bins = rp_bin_count(&job->batch.layout, feature);
    const int32_t missing = rp_missing_code(&job->matrix, feature);
    const bool is_summed = group.first_summed <= lane && lane < group.end_summed;
    group.last_bin[lane] = is_summed ? (uint16_t)(bins - 1) : UINT16_MAX;
    group.missing[lane] = missing < 0 ? group.last_bin[lane] : (uint16_t)missing;
    if (is_summed) group.needs_no_clamp &= !may_be_bad(job, feature) && missing <= bins;
  }
  return group;
}

static void group_varied(const rp_histogram_job *job, rp_slice *slice) {
  int32_t varied[RP_SLICE_FEATURES];
  int count = 0;
  for (uint64_t left = slice->summed & ~slice->near_constant; left;)
    varied[count++] = rp_pop_feature(slice, &left);
  slice->group_count = 0;
  for (int at = 0; at < count; at += RP_GROUP_FEATURES) {
    slice->groups[slice->group_count++] =
        group_of(job, varied + at, (int)rp_min(count - at, RP_GROUP_FEATURES));
  }
}

const rp_slice *rp_plan_slices(const rp_histogram_job *job, rp_arena *scratch) {
  const rp_layout *layout = &job->batch.layout;
  rp_slice *slices = RP_TAKE(scratch, rp_slice, rp_slice_count(&job->batch));
  char *common_codes = rp_arena_take(scratch, layout->features, rp_bin_bytes(&job->matrix));
  for (int32_t i = 0; scratch->base && i < rp_slice_count(&job->batch); ++i) {
    rp_slice *slice = &slices[i];
    slice->first = i * rp_slice_width(&job->batch);
    slice->end = (int32_t)rp_min(slice->first + rp_slice_width(&job->batch), layout->features);
    slice->summed = 0;
    for (int32_t at = slice->first; at < slice->end; ++at)
      slice->summed |= (uint64_t)!rp_leaves_out(job, at) << (at - slice->first);
    if (job->matrix.row_offsets) continue; /* it is read by entry */
    slice->near_constant = find_near_constant(job, slice->first, slice->end, common_codes);
    slice->common_codes = common_codes;
    group_varied(job, slice);
  }
  return slices;
}

void rp_restrict_slice(const rp_histogram_job *job, uint64_t kept, rp_slice *slice) {
  slice->summed &= kept;
  slice->near_constant &= kept;
  group_varied(job, slice);
}
