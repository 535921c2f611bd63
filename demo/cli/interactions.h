/* The value of --interaction-constraints: groups of features, as in [[0,1],[2,3]] or [[a,"b c"]].
 */
#ifndef DEMO_CLI_INTERACTIONS_H
#define DEMO_CLI_INTERACTIONS_H

#include "input/dataset.h"
#include "rowpart/grow.h"

/* Only its form, which needs no data. */
bool check_interactions(const char *text, failure *why);

/* Gives `tree` the groups, as columns of the table, and reports them. Free them whether or not this
 * succeeds. */
bool find_interactions(const char *text, const dataset *data, rowpart_grower_options *tree,
                       failure *why);

void free_interactions(const rowpart_grower_options *tree);

#endif
