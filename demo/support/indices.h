/* Arrays of indices in rising order. */
#ifndef DEMO_SUPPORT_INDICES_H
#define DEMO_SUPPORT_INDICES_H

#include <stdint.h>
#include <stdlib.h>

/* For qsort() and bsearch(), on anything that starts with an int32_t. */
static inline int compare_indices(const void *a, const void *b) {
  const int32_t x = *(const int32_t *)a, y = *(const int32_t *)b;
  return (x > y) - (x < y);
}

/* Its place in the array, or -1. */
static inline int64_t find_index(const int32_t *rising, int64_t count, int64_t index) {
  const int32_t key = (int32_t)index;
  const int32_t *found = (const int32_t *)bsearch(&key, rising, count, sizeof key, compare_indices);
  return found ? found - rising : -1;
}

#endif
