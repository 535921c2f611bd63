// A DataPartition that is LightGBM's or ours, and times it. With both in one library, everything
// but the partitioner is the same machine code, and benchmark.py can take turns between them.
#ifndef ROWPART_LIGHTGBM_BENCHMARK_DATA_PARTITION_HPP
#define ROWPART_LIGHTGBM_BENCHMARK_DATA_PARTITION_HPP

#include <chrono>
#include <optional>

#include "partition.h"

#define DataPartition StockPartition
#include "stock_data_partition.hpp"
#undef DataPartition

// benchmark.py sets and reads these. The times are by call, so that it can take the best of each.
extern "C" {
inline bool benchmark_uses_rowpart;  // for the boosters that are made from now on
inline double benchmark_seconds[1 << 16];
inline size_t benchmark_calls;
}

namespace LightGBM {

class DataPartition {
 public:
  DataPartition(data_size_t rows, int leaves) {
    if (benchmark_uses_rowpart) {
      ours_.emplace(rows, leaves);
    } else {
      stock_.emplace(rows, leaves);
    }
  }

#define UNTIMED(method)                                                        \
  template <typename... Arguments>                                             \
  auto method(Arguments &&...arguments) const {                                \
    return ours_ ? ours_->method(arguments...) : stock_->method(arguments...); \
  }
#define TIMED(method)                                                          \
  template <typename... Arguments>                                             \
  auto method(Arguments &&...arguments) const {                                \
    const Stopwatch stopwatch;                                                 \
    return ours_ ? ours_->method(arguments...) : stock_->method(arguments...); \
  }

  TIMED(ResetLeaves)
  TIMED(ResetNumData)
  TIMED(Init)
  TIMED(ResetByLeafPred)
  TIMED(Split)
  TIMED(indices)
  UNTIMED(SetUsedDataIndices)
  UNTIMED(GetIndexOnLeaf)
  UNTIMED(leaf_begin)
  UNTIMED(leaf_count)
  UNTIMED(num_leaves)

#undef TIMED
#undef UNTIMED

 private:
  struct Stopwatch {
    using Clock = std::chrono::steady_clock;
    ~Stopwatch() {
      const std::chrono::duration<double> time = Clock::now() - start;
      if (benchmark_calls < std::size(benchmark_seconds))
        benchmark_seconds[benchmark_calls] = time.count();
      ++benchmark_calls;
    }
    Clock::time_point start = Clock::now();
  };

  mutable std::optional<RowpartPartition> ours_;
  mutable std::optional<StockPartition> stock_;
};

}  // namespace LightGBM

#endif
