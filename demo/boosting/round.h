/* One round of boosting as work on the device: a tree for each output or one for all, its values
 * added to the margins, and the loss and derivatives for the next round. This is the demo's use of
 * rowpart. */
#ifndef DEMO_BOOSTING_ROUND_H
#define DEMO_BOOSTING_ROUND_H

#include "boosting/bins.h"
#include "model/predict.h"

enum { MOST_GROUP_TREES = 16 };

/* The training or the validation rows. Each new tree is added to their margins. */
typedef struct scored_rows {
  rowpart_array margins;
  loss_job job;
  double weight; /* of all the rows, times their labels */
} scored_rows;

/* The sums of a round's losses. */
typedef struct round_losses {
  exact_sum training, validation;
} round_losses;

typedef struct learner {
  pool memory;
  const boost_options *options;
  const dataset *data;
  const binned_table *binned;
  int64_t labels, outputs, features;
  int64_t trees, tree_outputs; /* a round has this many trees, of this many outputs each */
  rowpart_grower *grower;
  int32_t group_trees;                  /* a round's trees are grown this many at a time */
  rowpart_tree grown[MOST_GROUP_TREES]; /* the latest group */
  rowpart_forest *forest;
  scored_rows training, validation;
  bool has_validation;
  rowpart_matrix validation_values;
  round_losses *losses; /* the latest, in device memory */

  /* If the grower lends its partition: the latest tree's values by node, in device memory. */
  shrink_job leaves;
  int32_t *row_leaves; /* with vector leaves: where the latest tree sends each row */

  /* A round's random choices: a row-sampling key for each output, the grower's seed for each tree
   * and, with --colsample-bytree, a feature mask for each. They are in device memory, so that a
   * captured graph can be replayed with new ones. */
  void *sampling;
  size_t sampling_bytes; /* 0 without sampling */
} learner;

/* The margins start from the model's base scores, which this finds if they are NaN. Free the
 * learner whether or not it succeeds. */
rowpart_status create_learner(const binned_table *binned, const dataset *data,
                              const dataset *validation, const boost_options *options, model *start,
                              learner *self);

/* Writes a round's random choices, `sampling_bytes` of them, to host memory. */
void draw_sampling(const learner *self, int64_t round, void *sampling);

/* The feature mask for one of a round's trees, within its random choices; NULL if there is none. */
uint8_t *feature_mask_in(const learner *self, void *sampling, int64_t tree_in_round);

/* Those of one of a round's trees. */
rowpart_gradients gradients_of(const learner *self, int64_t tree_in_round);

/* Round 0, which has the loss but no trees. */
rowpart_status queue_losses(learner *self);

/* Every later round. Waits only if the grower does, or the forest has to grow. */
rowpart_status queue_round(learner *self);

void free_learner(learner *self);

#endif
