// Takes the place of LightGBM's header of this name.
#ifndef ROWPART_LIGHTGBM_DATA_PARTITION_HPP
#define ROWPART_LIGHTGBM_DATA_PARTITION_HPP

#include <LightGBM/utils/threading.h>  // some of LightGBM's sources get it only from here

#include "partition.h"

namespace LightGBM {
using DataPartition = RowpartPartition;
}

#endif
