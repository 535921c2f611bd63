/* Summing a slice's near-constant features, for the cells of a block that lack their common code. A
 * *probe* compares 16 cells of a row with those codes at once. */
#include "tree/histogram/block_cpu.h"

enum { PROBES = RP_SLICE_FEATURES / RP_PROBE_FEATURES };

/* A bit for each of RP_PROBE_FEATURES codes that are equal. */
RP_ALWAYS_INLINE uint32_t matches(const char *codes, const char *others, int bin_bytes) {
  typedef uint16_t wide_codes
      __attribute__((vector_size(2 * RP_PROBE_FEATURES), aligned(2), may_alias));
  typedef int8_t narrow_codes
      __attribute__((vector_size(RP_PROBE_FEATURES), aligned(1), may_alias));
  if (bin_bytes == 1)
    return rp_bits_of_flags(*(const narrow_codes *)codes == *(const narrow_codes *)others);
  const wide_codes bits = *(const wide_codes *)codes ^ *(const wide_codes *)others;
  return rp_bits_of_flags(__builtin_convertvector(bits | bits >> 8, narrow_codes) == 0);
}

/* What a bit of a slot's `uncommon` stands for. */
typedef struct probed_feature {
  rp_sum_vector *bins;
  int32_t feature, bin_count;
} probed_feature;

/* Sets a bit of `uncommon` for each of a slot's near-constant features that lacks its common code.
 * The probes are laid back from the slice's end, so that none passes the end of a row. */
RP_ALWAYS_INLINE void find_uncommon(const rp_histogram_job *job, const rp_slice *slice,
                                    int bin_bytes, const rp_block *slots, rp_padded padded,
                                    probed_feature *features, uint64_t *restrict uncommon) {
  const rp_layout *layout = &job->batch.layout;
  const char *cells[PROBES];
  char common[PROBES][2 * RP_PROBE_FEATURES];
  uint64_t wanted = 0;
  for (int32_t probe = 0; probe < PROBES; ++probe) {
    const int32_t end = slice->end - probe * RP_PROBE_FEATURES;
    /* A probe that is not needed repeats the first one, and none of its bits is wanted. */
    const int32_t read_end = end > slice->first ? end : slice->end;
    const int32_t first = (int32_t)rp_max(read_end - RP_PROBE_FEATURES, 0);
    for (int32_t at = (int32_t)rp_max(first, slice->first); at < end; ++at) {
      const int bit = probe * RP_PROBE_FEATURES + at - first;
      wanted |= (slice->near_constant >> (at - slice->first) & 1) << bit;
      features[bit] = (probed_feature){(rp_sum_vector *)rp_padded_bins(layout, padded, at), at,
                                       rp_bin_count(layout, at)};
    }
    cells[probe] = (const char *)job->matrix.elements + first * (int64_t)bin_bytes;
    memcpy(common[probe], slice->common_codes + first * (int64_t)bin_bytes,
           RP_PROBE_FEATURES * (size_t)bin_bytes);
  }
  for (int64_t i = 0, count = slots->own->count; i < count; ++i) {
    __builtin_prefetch(cells[0] + slots->offsets[i + RP_PREFETCH_SLOTS]);
    uint64_t equal = 0;
    for (int probe = 0; probe < PROBES; ++probe) {
      equal |= (uint64_t)matches(cells[probe] + slots->offsets[i], common[probe], bin_bytes)
               << probe * RP_PROBE_FEATURES;
    }
    uncommon[i] = ~equal & wanted;
  }
}

RP_ALWAYS_INLINE uint64_t sum_uncommon(const rp_histogram_job *job, const rp_slice *slice,
                                       int bin_bytes, const rp_block *slots, rp_padded padded) {
  probed_feature features[RP_SLICE_FEATURES];
  uint64_t uncommon[RP_BLOCK_SLOTS];
  find_uncommon(job, slice, bin_bytes, slots, padded, features, uncommon);

  const char *elements = job->matrix.elements;
  uint64_t error = RP_NO_DATA_ERROR;
  for (int64_t i = 0, count = slots->own->count; i < count; ++i) {
    const char *row = elements + slots->offsets[i];
    for (uint64_t bits = uncommon[i]; bits; bits &= bits - 1) {
      const probed_feature *probed = &features[__builtin_ctzll(bits)];
      int32_t bin = rp_bin_at(row, probed->feature, bin_bytes);
      if (__builtin_expect(bin >= probed->bin_count, 0)) {
        if (bin != rp_missing_code(&job->matrix, probed->feature))
          error = rp_lower(error, rp_bin_error(slots->own->rows[i], probed->feature));
        bin = probed->bin_count;
      }
      probed->bins[bin] += slots->values[i];
    }
  }
  return error;
}

uint64_t rp_sum_uncommon(const rp_histogram_job *job, const rp_slice *slice, const rp_block *slots,
                         rp_padded padded) {
  return rp_bin_bytes(&job->matrix) == 1 ? sum_uncommon(job, slice, 1, slots, padded)
                                         : sum_uncommon(job, slice, 2, slots, padded);
}
