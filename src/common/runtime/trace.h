/* An NVTX range for each public call that queues work or waits, in builds with ROWPART_NVTX. */
#ifndef RP_COMMON_TRACE_H
#define RP_COMMON_TRACE_H

int rp_open_range(const char *name);
void rp_close_range(const int *depth);

#if ROWPART_NVTX
/* The range takes the function's name, and closes on every return. */
#define RP_TRACE_CALL() \
  __attribute__((cleanup(rp_close_range), unused)) const int rp_range_ = rp_open_range(__func__)
#else
#define RP_TRACE_CALL() ((void)0)
#endif

#endif
