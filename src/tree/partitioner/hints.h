/* What the library's other folders may know of a partitioner, beyond the public calls. */
#ifndef RP_TREE_PARTITIONER_HINTS_H
#define RP_TREE_PARTITIONER_HINTS_H

#include "common/runtime/context.h"
#include "rowpart/partitioner.h"

/* The rows of the latest reset call. A replayed graph may have reset it since, so this can size a
 * launch, but must not decide a result. */
RP_EXTERN int64_t rp_likely_root_rows(const rowpart_partitioner *partitioner);

/* For a fork of its context, and then for the context again. */
RP_EXTERN void rp_move_partitioner(rowpart_partitioner *partitioner, rowpart_context *context);

#endif
