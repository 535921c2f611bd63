/* Refusing a call: the message, the early return, and the checks that every entry point shares. */
#ifndef RP_COMMON_ERROR_H
#define RP_COMMON_ERROR_H

#include <inttypes.h>

#include "common/runtime/context.h"
#include "common/runtime/trace.h"

RP_EXTERN __attribute__((format(printf, 2, 3))) void rp_set_message(rowpart_context *context,
                                                                    const char *format, ...);

/* Sets the context's message and yields `status`. */
#define RP_FAIL(context, status, ...) (rp_set_message(context, __VA_ARGS__), status)

#define RP_TRY(call)                                 \
  do {                                               \
    const rowpart_status rp_status_ = (call);        \
    if (rp_status_ != ROWPART_OK) return rp_status_; \
  } while (0)

#define RP_REQUIRE(context, condition, status, ...)                 \
  do {                                                              \
    if (!(condition)) return RP_FAIL(context, status, __VA_ARGS__); \
  } while (0)

#define RP_REQUIRE_POINTER(context, pointer) \
  RP_REQUIRE(context, pointer, ROWPART_ERROR_ARGUMENT, "%s is NULL", #pointer)

/* Without a handle there is nowhere to leave a message. */
#define RP_REQUIRE_HANDLE(handle)                 \
  do {                                            \
    if (!(handle)) return ROWPART_ERROR_ARGUMENT; \
  } while (0)

/* ROWPART_ERROR_RANGE unless lowest <= value <= highest. */
RP_EXTERN rowpart_status rp_check_range(rowpart_context *context, const char *name, int64_t value,
                                        int64_t lowest, int64_t highest);

RP_EXTERN rowpart_status rp_check_memory(rowpart_context *context, rowpart_memory memory);

/* The bytes of a struct up to the end of one of its fields. */
// NOLINTNEXTLINE(bugprone-sizeof-expression): the field may be a pointer
#define RP_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Copies a struct that starts with its size over `ours`, which holds the defaults, so that fields
 * newer than the caller keep them. `first_size` is the struct's size in its first release. A NULL
 * `theirs` leaves the defaults. */
RP_EXTERN rowpart_status rp_read_sized(rowpart_context *context, const char *type, void *ours,
                                       const void *theirs, size_t first_size);

#define RP_READ_SIZED(context, type, ours, theirs, last_field_of_first_release) \
  rp_read_sized(context, #type, ours, theirs, RP_SIZE_THROUGH(type, last_field_of_first_release))

/* Turns the latched fault, if any, into a status and a message, and clears it. The stream must be
 * idle. */
RP_EXTERN rowpart_status rp_report_latch(rowpart_context *context);

#endif
