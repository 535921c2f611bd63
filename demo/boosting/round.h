/* One round of boosting as work on the device: a tree for each output, its values added to the
 * margins, and the loss and derivatives for the next round. This is the demo's use of rowpart. */
#ifndef DEMO_BOOSTING_ROUND_H
#define DEMO_BOOSTING_ROUND_H

#include "boosting/bins.h"
#include "boosting/options.h"
#include "device/result_buffer.h"
#include "model/model.h"

/* Rows whose margins follow the trees. */
typedef struct scored_rows {
  rowpart_matrix matrix;
  float *margins;
  loss_job job;
  double weight; /* of all the rows */
} scored_rows;

typedef struct learner {
  pool memory;
  const boost_options *options;
  const binned_table *binned;
  int64_t outputs;
  rowpart_layout *layout;
  rowpart_grower *grower;
  scored_rows training, validation; /* the second has no margins if there is none */

  /* A round's random choices. They lie in device memory, so a graph can replay with new ones. */
  void *plan;
  size_t plan_bytes; /* 0 without sampling */

  /* What the latest round made. For each output: the tree's node count, nodes and set words, with
   * the lengths in `trees`. Then the exact_sum of the training loss, and of any validation loss. */
  journal results;
  rowpart_tree *trees;
} learner;

/* The margins start from the model's base scores. Free the learner whether or not this succeeds. */
rowpart_status create_learner(binned_table *binned, const dataset *data, const dataset *validation,
                              const boost_options *options, const model *start, learner *self);

/* Writes `plan_bytes` for a round, from 0, to host memory. */
void plan_round(const learner *self, int64_t round, void *plan);

/* Where a plan has the feature mask for an output's tree. */
uint8_t *mask_in(const learner *self, void *plan, int64_t output);

/* Round 0, which has the loss but no trees. */
rowpart_status queue_losses(learner *self);

/* Every later round. Waits only if the grower does. */
rowpart_status queue_round(learner *self);

void free_learner(learner *self);

#endif
