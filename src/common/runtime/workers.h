/* Exchanging integers with other workers through the caller's reduce hook. Without a hook, each of
 * these does nothing. Every worker must make the same calls with the same lengths. */
#ifndef RP_COMMON_WORKERS_H
#define RP_COMMON_WORKERS_H

#include "common/runtime/context.h"
#include "rowpart/reduce.h"

typedef struct rp_workers {
  rowpart_context *context;
  rowpart_reduce_hook hook;
  void *state;
} rp_workers;

/* Reduces `bytes` of int64_t values in device memory. */
rowpart_status rp_reduce(const rp_workers *workers, void *values, size_t bytes,
                         rowpart_reduction operation);

/* The same in host memory, through the scratch block. Waits. */
rowpart_status rp_reduce_from_host(const rp_workers *workers, void *values, size_t bytes,
                                   rowpart_reduction operation);

typedef struct rp_setting {
  const char *name;
  int64_t value;
} rp_setting;

enum { RP_MOST_SETTINGS = 24 };

/* A float as a setting's value. All NaNs are alike, and so are the two zeros. */
int64_t rp_float_setting(float value);

/* Waits. Refuses, on every worker, the first setting that differs between them. */
rowpart_status rp_compare_settings(const rp_workers *workers, const rp_setting *settings,
                                   int count);

#endif
