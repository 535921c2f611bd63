/* The arguments, with spaces between them, are parsed for both commands. Nothing is run. */
#include "checks.h"
#include "cli/interactions.h"
#include "cli/predict.h"
#include "cli/train_options.h"
#include "support/say.h"
#include "support/words.h"

/* For three features, of which the second is empty. */
static void check_groups(const char *text) {
  const dataset data = {.features.columns = 2,
                        .column_features = (int32_t[]){0, 2},
                        .columns = {.features = 3, .names = {(char *[]){"a", "b", "0"}, 3, 3}}};
  rowpart_grower_options growing;
  failure why = {""};
  mute(true);
  const bool ok = succeeds(find_interactions(text, &data, &growing, &why), &why);
  mute(false);
  for (int64_t i = 0; ok && i < growing.interaction_offsets[growing.interaction_group_count]; ++i)
    CHECK(growing.interaction_features[i] == 0 || growing.interaction_features[i] == 1);
  free_interactions(&growing);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  word_list arguments = {0};
  for (size_t start = 0, end = 0; end <= size; ++end) {
    if (end < size && bytes[end] != ' ') continue;
    add_word(&arguments, (const char *)bytes + start, end - start);
    start = end + 1;
  }
  train_options train;
  failure why = {""};
  if (succeeds(parse_train_options((int)arguments.count, arguments.words, &train, &why), &why)) {
    CHECK(train.data_path && train.boosting.rounds > 0 && isfinite(train.boosting.tree.eta));
    CHECK(0 <= train.boosting.quantile_alpha && train.boosting.quantile_alpha <= 1);
    if (train.interactions) check_groups(train.interactions);
  }
  free_train_options(&train);

  predict_options predict;
  why = (failure){""};
  if (succeeds(parse_predict_options((int)arguments.count, arguments.words, &predict, &why),
               &why)) {
    CHECK(predict.model_path && predict.data_path);
  }
  free_words(&arguments);
  return 0;
}
