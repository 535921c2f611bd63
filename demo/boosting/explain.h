/* The best ways to split the first tree's root, found with the library's histogram and ranking
 * calls instead of its grower. */
#ifndef DEMO_BOOSTING_EXPLAIN_H
#define DEMO_BOOSTING_EXPLAIN_H

#include "boosting/round.h"

/* In host memory, best first. The splits are on bins. */
typedef struct root_candidates {
  rowpart_candidate *best;
  int32_t count;
  uint32_t *set_words;
} root_candidates;

/* Call it between rounds 0 and 1. Free the result whether or not this succeeds. */
rowpart_status rank_root(const learner *work, int64_t wanted, root_candidates *found);

void free_root_candidates(root_candidates *found);

#endif
