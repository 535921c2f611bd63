/* Checking and storing a grower's samples and constraints. allowed_features.h applies them. */
#ifndef RP_TREE_GROW_FEATURE_LIMITS_H
#define RP_TREE_GROW_FEATURE_LIMITS_H

#include "tree/grow/grower.h"

/* Sets all of `limits` but its arrays. */
rowpart_status rp_read_feature_limits(const rowpart_layout *layout,
                                      const rowpart_grower_options *options,
                                      rp_feature_limits *limits);

/* Fills in the `groups` of the grower's limits. Waits if there are any. */
rowpart_status rp_upload_groups(const rowpart_grower *grower,
                                const rowpart_grower_options *options);

/* For workers to compare. The order within a group makes no difference. */
uint64_t rp_hash_of_groups(const rowpart_grower_options *options);

#endif
