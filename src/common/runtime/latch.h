/* The *latch* holds the first error that queued work finds in device memory, a *fault*, until a
 * call that waits reports it. An operation tests the latch before it changes a result. Compiles as
 * C and CUDA. */
#ifndef RP_COMMON_LATCH_H
#define RP_COMMON_LATCH_H

#include "rowpart/base.h"

/* One kind of fault. An operation keeps a static table of them, and its kernels carry the table's
 * host address without reading it. The message is "SUBJECT AT: FIELD VALUE PROBLEM LIMIT", as in
 * "split record 3: feature 40 is out of range: the matrix has 32". */
typedef struct rp_fault_kind {
  rowpart_status status;
  const char *subject;
  const char *field;
  const char *problem;
} rp_fault_kind;

/* For any of a fault's numbers, to leave it out of the message. */
#define RP_OMITTED INT64_MIN

typedef struct rp_fault {
  const rp_fault_kind *kind; /* NULL while there is no fault */
  int64_t at;
  int64_t value;
  int64_t limit;
} rp_fault;

/* Kernels poll `raised`, in device memory. The fault is in mapped host memory, so that a wait
 * costs no copy. */
typedef struct rp_latch {
  uint32_t *raised;
  rp_fault *fault;
} rp_latch;

ROWPART_INLINE bool rp_is_latched(rp_latch latch) { return *(volatile uint32_t *)latch.raised; }

/* Only one thread may call this, after choosing the first fault: that keeps the message the same on
 * every run and device. */
ROWPART_INLINE void rp_raise(rp_latch latch, const rp_fault_kind *kind, int64_t at, int64_t value,
                             int64_t limit) {
  if (rp_is_latched(latch)) return;
  latch.fault->kind = kind;
  latch.fault->at = at;
  latch.fault->value = value;
  latch.fault->limit = limit;
  *latch.raised = 1;
}

#endif
