/* A byte chooses the flags, and the rest is the file, which is read as .npy. */
#include "checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  if (size < 1) return 0;
  const text_options text = {.format = NPY, .missing = missing_flag_from(bytes[0])};
  check_table(bytes + 1, size - 1, text, column_flags_from(bytes[0]));
  return 0;
}
