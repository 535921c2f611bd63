// Finding cuts and encoding from host vectors.
#pragma once

#include <random>

#include "support/backend.h"
#include "support/buffer.h"

namespace rowpart_test {

using Floats = std::vector<float>;
using Columns = std::vector<Floats>;
using Cuts = std::unique_ptr<rowpart_cuts, void (*)(rowpart_cuts *)>;

enum class Order { kByRow, kByColumn, kBackwards };

// Columns of one length in device memory, as float or double.
template <class T = float>
class DeviceColumns {
 public:
  DeviceColumns(rowpart_context *context, const Columns &columns, Order order = Order::kByRow)
      : memory_(context, 2 * columns.size() * columns[0].size()) {
    const auto rows = int64_t(columns[0].size()), features = int64_t(columns.size());
    array = rowpart_array_2d(nullptr, sizeof(T) == 4 ? ROWPART_F32 : ROWPART_F64, rows, features);
    int64_t first = 0, *strides = array.strides;
    if (order == Order::kByColumn) strides[0] = 1, strides[1] = rows;
    if (order == Order::kBackwards) strides[0] *= -2, strides[1] = -2, first = memory_.size() - 1;
    std::vector<T> host(memory_.size(), INFINITY);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t f = 0; f < features; ++f)
        host[first + row * strides[0] + f * strides[1]] = columns[f][row];
    }
    memory_.Write(host);
    array.data = rows ? memory_.data() + first : nullptr;
  }

  rowpart_array array;

 private:
  Buffer<T> memory_;
};

inline rowpart_cuts_options CutOptions(int32_t max_bin = 256) {
  rowpart_cuts_options options;
  rowpart_cuts_options_init(&options);
  options.max_bin = max_bin;
  return options;
}

inline rowpart_cuts_table TableOf(const Cuts &cuts) {
  rowpart_cuts_table table;
  rowpart_cuts_table_init(&table);
  EXPECT_EQ(rowpart_cuts_get_table(cuts.get(), &table), ROWPART_OK);
  return table;
}

inline Columns ValuesOf(const Cuts &cuts) {
  const rowpart_cuts_table table = TableOf(cuts);
  Columns by_feature;
  for (const float *next = table.values; int64_t(by_feature.size()) < table.features;) {
    by_feature.emplace_back(next, next + table.bin_counts[by_feature.size()]);
    next += by_feature.back().size();
  }
  return by_feature;
}

// Leaves `cuts` empty on a failure.
inline rowpart_status TryFind(rowpart_context *context, const rowpart_array &values,
                              rowpart_cuts_options options, const Floats &weights, Cuts &cuts) {
  const Buffer<float> on_device(context, weights);
  if (!weights.empty()) options.weights = on_device.data();
  rowpart_cuts *found;
  const rowpart_status status = rowpart_cuts_find(context, &values, &options, &found);
  cuts.reset(found);
  return status;
}

class BinningTest : public BackendTest {
 protected:
  static Cuts NoCuts() { return {nullptr, rowpart_cuts_destroy}; }

  Cuts Find(const Columns &columns, const rowpart_cuts_options &options = CutOptions(),
            const Floats &weights = {}) {
    Cuts cuts = NoCuts();
    Must(context(),
         TryFind(context(), DeviceColumns(context(), columns).array, options, weights, cuts));
    return cuts;
  }

  // Some are continuous, and the others have ties, heavy values or missing ones.
  Columns RandomColumns(size_t rows, size_t features) {
    Columns columns(features, Floats(rows));
    for (size_t f = 0; f < features; ++f) {
      for (float &value : columns[f]) {
        const float normal = std::normal_distribution<float>()(random_);
        const float kinds[] = {normal,
                               std::round(3 * normal),
                               normal < 2 ? 0 : normal,
                               std::floor(std::exp(2 * normal)),
                               random_() % 4 ? normal : NAN,
                               random_() % 2 ? normal : std::round(4 * normal) / 4};
        value = kinds[f % std::size(kinds)];
      }
    }
    return columns;
  }

  std::mt19937 random_{7};
};

}  // namespace rowpart_test
