// XGBoost's bins of one DMatrix, converted once to the matrices that rowpart grows fastest on.
#pragma once

#include <tree/param.h>
#include <xgboost/data.h>
#include "device.h"

namespace rowpart_xgboost {

struct Bins {
  // What they were made from. Another DMatrix can get a freed one's address, but not this.
  std::weak_ptr<const void> page;

  // XGBoost's cuts: those of feature f start at first_cut[f].
  std::vector<uint32_t> first_cut;
  std::vector<float> cuts;

  rowpart_matrix matrix;
  rowpart_matrix column_major;  // for a sparse matrix, the same again
  std::vector<std::shared_ptr<const void>> memory;
};

// Returns `known` if those are still the bins of `data`.
std::shared_ptr<const Bins> BinsOf(const Device &device, xgboost::DMatrix *data,
                                   const xgboost::tree::TrainParam &param,
                                   std::shared_ptr<const Bins> known);

}  // namespace rowpart_xgboost
