/* What the fuzz targets share. A check that fails aborts, and libFuzzer keeps the input. */
#ifndef TESTS_FUZZ_CHECKS_H
#define TESTS_FUZZ_CHECKS_H

#include "model/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

__attribute__((noreturn)) void fail_check(const char *check, const char *detail);

#define CHECK_THAT(condition, detail) ((condition) ? (void)0 : fail_check(#condition, detail))
#define CHECK(condition) CHECK_THAT(condition, "")

/* Returns `ok`, after checking that a failure has a message. */
bool succeeds(bool ok, const failure *why);

typedef struct memory_file {
  int descriptor;
  char path[32];
} memory_file;

/* The caller closes the descriptor. */
memory_file file_of(const void *bytes, size_t size);

/* The model's JSON must load, and then give the same JSON. */
void check_round_trip(const model *trained);

/* Reads the bytes as train and predict do. If they load, the rows must make sense, and be the same
 * when the file is read again to validate. */
void check_table(const uint8_t *bytes, size_t size, text_options text, column_flags flags);

/* One of a few uses of --label, --weight, --ignore and --categorical. */
column_flags column_flags_from(unsigned choice);

/* One of a few values of --missing, or NULL. It takes other bits of `choice` than the above. */
const char *missing_flag_from(unsigned choice);

#endif
