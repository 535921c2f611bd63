// What a sort orders a row by, on chip or in device memory.
#pragma once

#include "common/cuda/search.cuh"
#include "common/select/row_io.cuh"
#include "common/select/select.cuh"
#include "common/select/sort/tuning.h"

namespace rp {

struct sort_plan {
  rp_job job;
  int64_t output_length;  // the places after these are dropped
  const pivot *pivots;    // null to sort by key
  int64_t pivot_count;    // in each row, with rising keys
  int bits;               // of the sort keys
  rp_latch latch;
  bool checks_latch;  // the rows were ragged, so their offsets may have been bad
};

// False if the rows are too long.
bool sort_on_chip(queue &queue, const sort_plan &plan);
void sort_in_memory(queue &queue, const sort_plan &plan, rp_arena *scratch);

template <class Bits>
class sorted_row {
 public:
  using key = key_type<Bits>;

  __device__ static bool exists(const sort_plan &plan, int64_t row) {
    return row < plan.job.rows.count && !(plan.checks_latch && rp_is_latched(plan.latch));
  }

  __device__ sorted_row(const sort_plan &plan, int64_t row)
      : plan_(plan),
        reader_(plan.job, row),
        writer_(plan.job, row),
        pivots_(plan.pivots + row * plan.pivot_count) {}

  __device__ Bits element(int64_t position) const { return reader_.element(position); }

  __device__ key sort_key(Bits element) const {
    const key own = key_of(plan_.job.order, element);
    return plan_.pivots ? class_of(own) : own;
  }

  // A warp's stripe from `first` on. Past the row's end the keys are the highest.
  template <int Items>
  __device__ void load_sort_keys(int64_t first, key (&keys)[Items]) const {
    auto loaded = reader_.template load<Items>(first);
    if (plan_.pivots) {
#pragma unroll
      for (key &item : loaded.keys) item = class_of(item);
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) keys[i] = loaded.real >> i & 1 ? loaded.keys[i] : ~key{0};
  }

  __device__ void write(int64_t place, int64_t position, key sort_key) const {
    if (place >= plan_.output_length) return;
    plan_.pivots ? writer_.copy(place, position) : writer_.write(place, position, sort_key);
  }

 private:
  // Among pivots, class 2j lies just below pivot j, and class 2j + 1 equals it.
  __device__ key class_of(key own) const {
    const uint32_t below =
        lower_bound(uint32_t(plan_.pivot_count), own, [&](uint32_t i) { return pivots_[i].key; });
    return 2 * below + (below < plan_.pivot_count && pivots_[below].key == own);
  }

  const sort_plan &plan_;
  row_reader<Bits> reader_;
  row_writer<Bits> writer_;
  const pivot *pivots_;
};

}  // namespace rp
