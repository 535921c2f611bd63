/* The arguments, with spaces between them, are parsed for both commands. Nothing is run. */
#include "checks.h"
#include "cli/predict.h"
#include "cli/train_options.h"
#include "support/words.h"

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
