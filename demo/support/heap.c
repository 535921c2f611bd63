#include "support/heap.h"

#include "support/say.h"

void out_of_memory(void) {
  mute(false);
  say("rowpart-gbdt: out of memory");
  quick_exit(EXIT_FAILURE);
}

void *reserve_array(void *array, int64_t *capacity, int64_t count, size_t bytes_each) {
  if (count <= *capacity) return array;
  *capacity = count > 2 * *capacity ? count : 2 * *capacity;
  size_t bytes;
  if (__builtin_mul_overflow(*capacity, bytes_each, &bytes)) out_of_memory();
  return allocated(realloc(array, bytes));
}
