// What the tests of the scale, the histograms, the ranking and the grower share.
#pragma once

#include <memory>
#include <random>
#include <vector>

#include "support/backend.h"
#include "support/buffer.h"
#include "support/split_reference.h"

namespace rowpart_test {

using Pairs = std::vector<rowpart_pair>;
using Sums = std::vector<rowpart_sums>;

inline std::shared_ptr<rowpart_layout> NewLayout(rowpart_context *context,
                                                 const Features &described,
                                                 int64_t row_entries = 0) {
  std::vector<int32_t> bin_counts;
  std::vector<int8_t> monotone;
  const auto categorical = std::make_unique<bool[]>(described.size());
  for (const Feature &feature : described) {
    categorical[bin_counts.size()] = feature.categorical;
    bin_counts.push_back(feature.bins);
    monotone.push_back(feature.monotone);
  }
  rowpart_features features;
  rowpart_features_init(&features, bin_counts.data(), int64_t(bin_counts.size()));
  features.categorical = categorical.get();
  features.monotone = monotone.data();
  features.row_entries = row_entries;
  rowpart_layout *layout;
  Must(context, rowpart_layout_create(context, &features, &layout));
  return {layout, rowpart_layout_destroy};
}

class GradientTest : public BackendTest {
 protected:
  std::shared_ptr<rowpart_layout> LayoutOf(const Features &described) const {
    return NewLayout(context(), described);
  }

  std::shared_ptr<rowpart_layout> MakeLayout(const std::vector<int32_t> &bin_counts) const {
    return LayoutOf(Features(bin_counts.begin(), bin_counts.end()));
  }

  std::shared_ptr<rowpart_partitioner> MakePartitioner(int64_t rows) const {
    rowpart_partitioner_options options;
    rowpart_partitioner_options_init(&options);
    options.max_nodes = 4096;
    rowpart_partitioner *partitioner;
    Must(context(), rowpart_partitioner_create(context(), rows, &options, &partitioner));
    return {partitioner, rowpart_partitioner_destroy};
  }

  void UseBag(rowpart_partitioner *partitioner, const std::vector<uint32_t> &bag,
              int64_t base_row) const {
    Must(context(), rowpart_partitioner_reset_to_bag(partitioner, bag.data(), int64_t(bag.size()),
                                                     ROWPART_MEMORY_HOST, base_row));
  }

  void Split(rowpart_partitioner *partitioner, int32_t node, int32_t left, int32_t right,
             const std::vector<uint8_t> &goes_left) const {
    const Buffer<uint8_t> flags(context(), goes_left);
    const rowpart_split split{node, left, right, 0, {}, 0, 0};
    rowpart_batch batch;
    rowpart_batch_init(&batch, &split, 1, ROWPART_MEMORY_HOST);
    Must(context(), rowpart_partitioner_split_by_flags(partitioner, &batch, flags.data(),
                                                       int64_t(flags.size())));
    Must(context(), rowpart_wait(context()));
  }

  // The outcome of a call, once its work has run.
  rowpart_status Finished(rowpart_status queued) const {
    return queued == ROWPART_OK ? rowpart_wait(context()) : queued;
  }

  int Below(int limit) { return int(random_() % limit); }

  std::mt19937 random_{7};
};

}  // namespace rowpart_test
