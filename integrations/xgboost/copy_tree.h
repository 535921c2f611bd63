// From rowpart's tree to XGBoost's. Both number nodes alike, so a leaf's id serves in either.
#pragma once

#include <xgboost/tree_model.h>
#include "bins.h"

namespace rowpart_xgboost {

// Waits. `tree` must be new.
void CopyTree(const Device &device, const rowpart_tree &grown, const Bins &bins,
              float learning_rate, xgboost::RegTree *tree);

}  // namespace rowpart_xgboost
