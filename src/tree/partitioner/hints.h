/* The partitioner's calls for the library's other stages, which can guess how large the work is.
 * Only the device knows a node's size. A guess shapes a launch, and never decides a result. */
#ifndef RP_TREE_PARTITIONER_HINTS_H
#define RP_TREE_PARTITIONER_HINTS_H

#include "common/runtime/context.h"
#include "rowpart/partitioner.h"

/* The rows that the latest reset call put into the root. A replayed graph may have reset it since.
 */
RP_EXTERN int64_t rp_likely_root_rows(const rowpart_partitioner *partitioner);

/* rowpart_partitioner_split(), for a batch whose leaves hold about `likely_rows` between them. */
RP_EXTERN rowpart_status rp_split_with_hint(rowpart_partitioner *partitioner,
                                            const rowpart_batch *batch,
                                            const rowpart_matrix *matrix, int64_t likely_rows);

#endif
