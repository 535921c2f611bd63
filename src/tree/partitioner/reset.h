/* Starting a tree. */
#ifndef RP_TREE_PARTITIONER_RESET_H
#define RP_TREE_PARTITIONER_RESET_H

#include "tree/partitioner/state.h"

typedef struct rp_reset_backend {
  /* Stores the header, and a table whose only node is `root`. */
  rowpart_status (*start)(rowpart_partitioner *partitioner, rp_header header, rowpart_segment root);
  /* Copies a bag in device memory, which may be buffer 0 itself, to buffer 0. Widens the header's
   * lowest and highest row to the bag's, and sets may_repeat. */
  rowpart_status (*take_bag)(rowpart_partitioner *partitioner, const uint32_t *bag, uint32_t count);
} rp_reset_backend;

RP_EXTERN const rp_reset_backend rp_reset_cpu, rp_reset_cuda;

#endif
