/* The demo's own loops over rows and leaves, for the CPU and for CUDA. Both call the same inline
 * functions for each row or leaf, so both give the same bytes. None synchronises the stream. */
#ifndef DEMO_KERNELS_KERNELS_H
#define DEMO_KERNELS_KERNELS_H

#include "kernels/loss.h"

typedef struct kernels {
  rowpart_status (*compute_loss)(rowpart_context *context, const loss_job *job);
  rowpart_status (*shrink_leaves)(rowpart_context *context, const shrink_job *job);
  rowpart_status (*add_leaves)(rowpart_context *context, const add_job *job);
} kernels;

#ifdef __cplusplus
extern "C" {
#endif
extern const kernels cpu_kernels, cuda_kernels;
#ifdef __cplusplus
}
#endif

static inline const kernels *kernels_of(const rowpart_context *context) {
#if ROWPART_HAS_CUDA
  if (rowpart_context_device(context) == ROWPART_DEVICE_CUDA) return &cuda_kernels;
#endif
  (void)context;
  return &cpu_kernels;
}

#endif
