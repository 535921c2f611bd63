/* A model that loads must predict, and must save and load again to the same bytes. */
#include <ctype.h>
#include <unistd.h>

#include "checks.h"
#include "device/device.h"
#include "kernels/sampling.h"
#include "model/predict.h"
#include "model/xgboost_json.h"
#include "support/heap.h"

static void check_predictions(const model *loaded) {
  static device processor;
  failure why = {""};
  if (!processor.context) {
    rowpart_context_options options;
    rowpart_context_options_init(&options);
    options.device = ROWPART_DEVICE_CPU;
    options.threads = 1;
    CHECK_THAT(open_device(&processor, options, &why), why.message);
  }
  static const float samples[] = {NAN, 0, 1, 2, -1, 0.5f, 40, 70000, -3e38f, 3e38f};
  enum { ROWS = sizeof samples / sizeof *samples };
  table features = {.rows = ROWS, .columns = loaded->columns.features};
  features.values = NEW_ARRAY(float, ROWS *features.columns);
  for (int64_t at = 0; at < ROWS * features.columns; ++at) {
    features.values[at] = samples[(at / features.columns + at % features.columns) % ROWS];
  }
  float *margins = NEW_ARRAY(float, ROWS * loaded->outputs);
  CHECK_THAT(predict_margins(processor.context, loaded, &features, margins) == ROWPART_OK,
             rowpart_context_error(processor.context));
  link_margins(loaded->goal, loaded->outputs, ROWS, margins);
  for (int64_t at = 0; at < ROWS * loaded->outputs; ++at) CHECK(isfinite(margins[at]));
  const int64_t names = loaded->columns.classes.count;
  for (int64_t row = 0; !is_regression(loaded->goal) && names && row < ROWS; ++row) {
    CHECK(likeliest_class(loaded->outputs / loaded->columns.labels, ROWS, margins, row) < names);
  }
  free(margins);
  free_table(&features);
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

static bool is_in_number(uint8_t c) { return c == '-' || c == '.' || isdigit(c); }

/* Most changes to bytes only break the JSON, so half of the time a number becomes another value. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
  static const char *const values[] = {
      "-1",         "0",    "1",     "2",    "3",     "4",   "32",   "1000", "65535", "0,0",
      "2147483648", "3e38", "-3e38", "1e39", "1e-46", "NaN", "true", "null", "[]"};
  if (seed % 2 || size == 0) return LLVMFuzzerMutate(bytes, size, room);
  const char *value = values[draw(seed, 0) % (sizeof values / sizeof *values)];
  size_t start = draw(seed, 1) % size;
  while (start < size && !is_in_number(bytes[start])) ++start;
  size_t end = start;
  while (end < size && is_in_number(bytes[end])) ++end;
  const size_t length = strlen(value), new_size = size - (end - start) + length;
  if (new_size > room) return size;
  memmove(bytes + start + length, bytes + end, size - end);
  for (size_t i = 0; i < length; ++i) bytes[start + i] = (uint8_t)value[i];
  return new_size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  const memory_file file = file_of(bytes, size);
  model loaded;
  failure why = {""};
  if (succeeds(load_model(file.path, &loaded, &why), &why)) {
    check_predictions(&loaded);
    check_round_trip(&loaded);
  }
  free_model(&loaded);
  close(file.descriptor);
  return 0;
}
