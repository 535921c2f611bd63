/* Sorting a short list on the host. qsort() may allocate behind the caller's hooks. */
#ifndef RP_COMMON_SHELL_SORT_H
#define RP_COMMON_SHELL_SORT_H

#include <stdint.h>

static inline void rp_shell_sort(int64_t *values, int64_t count) {
  for (int64_t gap = count; gap > 1;) {
    gap = gap < 5 ? 1 : gap * 5 / 11;
    for (int64_t i = gap; i < count; ++i) {
      const int64_t value = values[i];
      int64_t at = i;
      for (; at >= gap && values[at - gap] > value; at -= gap) values[at] = values[at - gap];
      values[at] = value;
    }
  }
}

#endif
