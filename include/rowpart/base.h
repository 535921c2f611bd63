/* The version, the status codes, and the macros that the other headers share. */
#ifndef ROWPART_BASE_H
#define ROWPART_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROWPART_VERSION_MAJOR 0
#define ROWPART_VERSION_MINOR 2
#define ROWPART_VERSION_PATCH 0
/* 1.2.3 is 10203. */
#define ROWPART_VERSION_NUMBER \
  (ROWPART_VERSION_MAJOR * 10000 + ROWPART_VERSION_MINOR * 100 + ROWPART_VERSION_PATCH)

#ifdef __cplusplus
#define ROWPART_API extern "C" __attribute__((visibility("default")))
#else
#define ROWPART_API __attribute__((visibility("default")))
#endif

/* A function that host code and CUDA kernels can both call. */
#ifdef __CUDACC__
#define ROWPART_INLINE __host__ __device__ __forceinline__
#else
#define ROWPART_INLINE static inline
#endif

/* Of a tree with vector leaves, and so of its gradients and histograms. */
#define ROWPART_MAX_OUTPUTS 32768

/* These numbers never change. */
typedef enum rowpart_status {
  ROWPART_OK = 0,
  ROWPART_ERROR_ARGUMENT = 1,    /* a NULL, an unknown value, or arguments that do not fit */
  ROWPART_ERROR_RANGE = 2,       /* a size or an id past its limit */
  ROWPART_ERROR_MEMORY = 3,      /* an allocation failed */
  ROWPART_ERROR_NO_DEVICE = 4,   /* CUDA was asked for, but there is no usable GPU */
  ROWPART_ERROR_UNSUPPORTED = 5, /* not on this device, with this algorithm, or while capturing */
  ROWPART_ERROR_BATCH = 6,       /* latched: a bad record in a batch */
  ROWPART_ERROR_DATA = 7,        /* usually latched: bad contents of an array, such as a row id */
  ROWPART_ERROR_CUDA = 8,        /* the CUDA runtime failed */
  ROWPART_ERROR_WORKERS = 9 /* the reduce hook or another worker failed, or the workers differ */
} rowpart_status;

/* A few words for a status, such as "out of memory". Never NULL. */
ROWPART_API const char *rowpart_status_name(rowpart_status status);

/* The version of the library that is linked, such as "0.2.0". */
ROWPART_API const char *rowpart_version(void);

/* The same, as that library's ROWPART_VERSION_NUMBER. */
ROWPART_API int32_t rowpart_version_number(void);

#endif
