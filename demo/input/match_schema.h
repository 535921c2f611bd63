/* Reading a file with the features and codes of an earlier one. Columns are matched by name if both
 * have names, and otherwise by position. A word that the earlier file lacked becomes missing. */
#ifndef DEMO_INPUT_MATCH_SCHEMA_H
#define DEMO_INPUT_MATCH_SCHEMA_H

#include "input/dataset.h"

/* Free the data set whether or not these succeed. */

/* Every row's features. `flags.label` and `flags.ignore` name columns that are none. Words are
 * still numbered among this file's own categories, so call recode_features() next. */
bool load_features(const char *path, text_options text, column_flags flags, const schema *columns,
                   dataset *data, failure *why);

/* Gives the words the codes that they have in `columns`. */
void recode_features(dataset *data, const schema *columns);

/* Both steps, with labels and weights too. The training labels are as code_labels() leaves them. */
bool load_validation(const char *path, text_options text, const dataset *training, dataset *data,
                     failure *why);

#endif
