/* Which algorithm a top-k call on a GPU gets. */
#ifndef RP_COMMON_TOPK_CHOICE_H
#define RP_COMMON_TOPK_CHOICE_H

#include "common/select/job.h"

/* Warp sort and block select pack a key and a position into one integer, which bounds the row. */
static inline int64_t rp_longest_paired_row(size_t element_bytes) {
  return element_bytes == 8 ? INT64_MAX : (INT64_C(1) << (element_bytes == 4 ? 32 : 48)) - 1;
}

/* The job's own algorithm or, for ROWPART_TOPK_AUTO, the one that was fastest on such shapes. */
RP_EXTERN rowpart_topk_algorithm rp_choose_topk(const rp_topk_job *job);

#endif
