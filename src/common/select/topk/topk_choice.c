#include "common/select/topk/topk_choice.h"

typedef enum shape_feature {
  RP_BY_ROWS,
  RP_BY_COLUMNS,
  RP_BY_K,
  RP_BY_ELEMENTS,
  RP_BY_COLUMNS_PER_K,
  RP_BY_ELEMENT_BYTES,
  RP_BY_INTERLEAVING
} shape_feature;

enum {
  RP_PICK_WARP_SORT = -ROWPART_TOPK_WARP_SORT,
  RP_PICK_BLOCK_SELECT = -ROWPART_TOPK_BLOCK_SELECT,
  RP_PICK_RADIX_SELECT = -ROWPART_TOPK_RADIX_SELECT
};

/* A branch is a later node's index, or a pick. */
typedef struct decision {
  shape_feature feature;
  int64_t threshold;
  int at_most, above;
} decision;

static const decision tree[] = {
#include "common/select/topk/topk_choice_table.h"
};

rowpart_topk_algorithm rp_choose_topk(const rp_topk_job *job) {
  if (job->algorithm != ROWPART_TOPK_AUTO) return job->algorithm;
  const rp_rows *rows = &job->job.rows;
  const int64_t features[] = {
      [RP_BY_ROWS] = rows->count,
      [RP_BY_COLUMNS] = rows->length,
      [RP_BY_K] = job->k,
      [RP_BY_ELEMENTS] = rows->offsets.data ? rows->total : rows->count * rows->length,
      [RP_BY_COLUMNS_PER_K] = rows->length / job->k,
      [RP_BY_ELEMENT_BYTES] = job->job.order.bytes,
      [RP_BY_INTERLEAVING] = rp_is_interleaved(rows, &job->job.input)};
  int at = 0;
  do {
    at = features[tree[at].feature] <= tree[at].threshold ? tree[at].at_most : tree[at].above;
  } while (at > 0);

  if (at == RP_PICK_RADIX_SELECT || job->k > ROWPART_BLOCK_SELECT_MAX_K ||
      rows->length > rp_longest_paired_row(job->job.order.bytes)) {
    return ROWPART_TOPK_RADIX_SELECT;
  }
  return at == RP_PICK_WARP_SORT && job->k <= ROWPART_WARP_SORT_MAX_K ? ROWPART_TOPK_WARP_SORT
                                                                      : ROWPART_TOPK_BLOCK_SELECT;
}
