// Ranking and growing with several outputs, row counts and features by node, straight from the
// rows.
#pragma once

#include "support/serial_grower.h"

namespace rowpart_test {

using RowIds = std::vector<uint32_t>;

// The set's own pairs only give its row count. All numbers must be multiples of 1/16, so that they
// sum exactly under any scale.
struct VectorSet : TrainingSet {
  int32_t outputs = 1;
  std::vector<rowpart_pair> gradients = {};  // (rows, outputs)
  std::vector<int32_t> classes = {};         // if they stand for the gradients
  std::vector<float> weights = {};
  uint64_t seed = 0;

  RowIds Root() const;
};

// Each output follows other features, on a scale of its own. Some rows have only zeros.
VectorSet RandomVectorSet(const Features &features, int rows, int outputs, std::mt19937 &random);
VectorSet RandomClassSet(const Features &features, int rows, int classes, bool is_weighted,
                         std::mt19937 &random);

struct Side {
  RowIds rows;
  std::vector<double> gradients, hessians;  // by output
  std::vector<float> weights;
};

struct VectorSplit {
  rowpart_split test;  // its feature, bin and flags
  Codes set;
  float gain;
  Side left, right;
};

// The legal splits of some rows on the features that `mask` leaves in, best first.
std::vector<VectorSplit> RankSerially(const VectorSet &set, const RowIds &rows,
                                      const rowpart_grower_options &options,
                                      const std::vector<uint8_t> &mask,
                                      rowpart_interval interval = {-INFINITY, INFINITY});

// The arrays are empty where the grower's are NULL.
struct VectorTree {
  Nodes nodes;
  std::vector<float> values, weights;
  std::vector<int64_t> row_counts;
};

VectorTree GrowVectorsSerially(const VectorSet &set, const rowpart_grower_options &options);

}  // namespace rowpart_test
