/* The _init functions again, exported, for bindings that cannot call a header's inline code.
 *
 * `size` is the struct's size as the binding declares it, which may be that of an earlier release.
 * Each call fills that many bytes with the defaults, and stores `size` in the first field. Where an
 * _init function takes more arguments, those are 0 or NULL here, and a matrix's encoding is
 * ROWPART_BINS_8: so also set the row_stride of a matrix or of gradients, and a bootstrap's draws
 * and row_count.
 *
 * A NULL, or a size smaller than the struct's first release or larger than the library's, is
 * ROWPART_ERROR_ARGUMENT, and nothing is written.
 */
#ifndef ROWPART_DEFAULTS_H
#define ROWPART_DEFAULTS_H

#include "rowpart/bins.h"
#include "rowpart/bootstrap.h"
#include "rowpart/criterion.h"
#include "rowpart/forest.h"
#include "rowpart/grow.h"
#include "rowpart/quantile.h"
#include "rowpart/scan.h"
#include "rowpart/select.h"
#include "rowpart/sort.h"

ROWPART_API rowpart_status rowpart_context_options_defaults(rowpart_context_options *options,
                                                            size_t size);
ROWPART_API rowpart_status rowpart_scan_options_defaults(rowpart_scan_options *options,
                                                         size_t size);
ROWPART_API rowpart_status rowpart_topk_options_defaults(rowpart_topk_options *options,
                                                         size_t size);
ROWPART_API rowpart_status rowpart_kth_options_defaults(rowpart_kth_options *options, size_t size);
ROWPART_API rowpart_status rowpart_sort_options_defaults(rowpart_sort_options *options,
                                                         size_t size);
ROWPART_API rowpart_status rowpart_matrix_defaults(rowpart_matrix *matrix, size_t size);
ROWPART_API rowpart_status
rowpart_partitioner_options_defaults(rowpart_partitioner_options *options, size_t size);
ROWPART_API rowpart_status rowpart_batch_defaults(rowpart_batch *batch, size_t size);
ROWPART_API rowpart_status rowpart_bootstrap_defaults(rowpart_bootstrap *bootstrap, size_t size);
ROWPART_API rowpart_status rowpart_features_defaults(rowpart_features *features, size_t size);
ROWPART_API rowpart_status rowpart_cuts_options_defaults(rowpart_cuts_options *options,
                                                         size_t size);
ROWPART_API rowpart_status rowpart_cuts_table_defaults(rowpart_cuts_table *table, size_t size);
ROWPART_API rowpart_status rowpart_bins_options_defaults(rowpart_bins_options *options,
                                                         size_t size);
ROWPART_API rowpart_status rowpart_gradients_defaults(rowpart_gradients *gradients, size_t size);
ROWPART_API rowpart_status rowpart_histograms_defaults(rowpart_histograms *histograms, size_t size);
ROWPART_API rowpart_status rowpart_rank_options_defaults(rowpart_rank_options *options,
                                                         size_t size);
ROWPART_API rowpart_status rowpart_gain_options_defaults(rowpart_gain_options *options,
                                                         size_t size);
ROWPART_API rowpart_status rowpart_grower_options_defaults(rowpart_grower_options *options,
                                                           size_t size);
ROWPART_API rowpart_status rowpart_training_set_defaults(rowpart_training_set *set, size_t size);
ROWPART_API rowpart_status rowpart_tree_defaults(rowpart_tree *tree, size_t size);
ROWPART_API rowpart_status rowpart_forest_options_defaults(rowpart_forest_options *options,
                                                           size_t size);
ROWPART_API rowpart_status rowpart_append_options_defaults(rowpart_append_options *options,
                                                           size_t size);
ROWPART_API rowpart_status rowpart_predict_options_defaults(rowpart_predict_options *options,
                                                            size_t size);
ROWPART_API rowpart_status rowpart_forest_table_defaults(rowpart_forest_table *table, size_t size);
ROWPART_API rowpart_status rowpart_quantile_options_defaults(rowpart_quantile_options *options,
                                                             size_t size);

/* The rules have a fixed layout, and no size. */
ROWPART_API rowpart_status rowpart_split_rules_defaults(rowpart_split_rules *rules);

#endif
