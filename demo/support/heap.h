/* Host memory. Running out ends the program with a message, so no caller checks. */
#ifndef DEMO_SUPPORT_HEAP_H
#define DEMO_SUPPORT_HEAP_H

#include <stdint.h>
#include <stdlib.h>

__attribute__((noreturn)) void out_of_memory(void);

/* Returns `block`, or ends the program if it is NULL. */
static inline void *allocated(void *block) {
  if (!block) out_of_memory();
  return block;
}

/* Zeroed. */
#define NEW_ARRAY(type, count) ((type *)allocated(calloc((size_t)(count) + 1, sizeof(type))))

/* Grows the array, if needed, to hold `count` elements, and returns it. Growing at least doubles
 * *capacity. */
void *reserve_array(void *array, int64_t *capacity, int64_t count, size_t bytes_each);

#endif
