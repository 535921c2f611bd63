// The row-major workload through predicate.cuh, as a caller with a test of its own would split it.
#include "replay.h"
#include "rowpart/predicate.cuh"

namespace {

struct bin_is_at_most {
  const uint8_t *bins;
  __device__ bool operator()(const rowpart_split &split, uint32_t row) const {
    return bins[size_t{row} * REPLAY_COLUMNS + split.feature] <= split.bin;
  }
};

}  // namespace

rowpart_status replay_split_by_functor(const replay_workload *replay,
                                       rowpart_partitioner *partitioner,
                                       const rowpart_batch *batch) {
  return rowpart::split(partitioner, batch,
                        bin_is_at_most{static_cast<const uint8_t *>(replay->matrix.elements)});
}
