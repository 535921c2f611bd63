// Splitting by one of LightGBM's sparse columns.
#ifndef ROWPART_LIGHTGBM_SPARSE_COLUMN_H
#define ROWPART_LIGHTGBM_SPARSE_COLUMN_H

#include <LightGBM/bin.h>

#include "rowpart/partitioner.h"

namespace LightGBM {

// `column` is a SparseBinIterator of codes with `bits` bits. The batch has one record, whose set
// has a bit for every code of the column, and does not hold code 0.
rowpart_status SplitBySparseColumn(rowpart_partitioner *partitioner, const rowpart_batch &batch,
                                   const BinIterator &column, int bits);

}  // namespace LightGBM

#endif
