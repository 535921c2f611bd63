/* Allocation through the context's hooks, and the scratch block that its calls share. */
#ifndef RP_COMMON_MEMORY_H
#define RP_COMMON_MEMORY_H

#include "common/runtime/context.h"

/* Zero bytes give NULL. */
RP_EXTERN rowpart_status rp_allocate(rowpart_context *context, rowpart_memory memory, size_t bytes,
                                     void **block);

/* As rowpart_free() says, for device memory. */
RP_EXTERN void rp_release(rowpart_context *context, rowpart_memory memory, void *block);

/* At least `bytes` of device memory, which hold garbage and last until the next such call. An
 * operation asks once, for itself and for the back-end functions that it calls. */
RP_EXTERN rowpart_status rp_scratch(rowpart_context *context, size_t bytes, void **block);

RP_EXTERN void rp_release_all_device_memory(rowpart_context *context);

static inline bool rp_bytes_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  const uintptr_t ahead = (uintptr_t)a - (uintptr_t)b;
  return a_bytes && b_bytes && (ahead < b_bytes || -ahead < a_bytes);
}

/* Lays arrays out in one block. Run the layout once with no `base` to learn `used`, and again with
 * the block. */
typedef struct rp_arena {
  char *base;
  size_t used;
} rp_arena;

/* A size that overflows becomes SIZE_MAX, which no allocation can meet. */
static inline void *rp_arena_take(rp_arena *arena, size_t count, size_t bytes_each) {
  enum { ALIGNMENT = 256 };
  void *array = arena->base ? arena->base + arena->used : NULL;
  size_t end;
  const bool overflows = __builtin_mul_overflow(count, bytes_each, &end) ||
                         __builtin_add_overflow(end, arena->used, &end) ||
                         __builtin_add_overflow(end, (size_t)ALIGNMENT - 1, &end);
  arena->used = overflows ? SIZE_MAX : end / ALIGNMENT * ALIGNMENT;
  return array;
}

#define RP_TAKE(arena, type, count) ((type *)rp_arena_take(arena, (size_t)(count), sizeof(type)))

/* Work that takes its scratch memory from an arena, the same way every time. While the arena has no
 * base, it does nothing else. */
typedef rowpart_status (*rp_work)(rowpart_context *context, const void *job, rp_arena *scratch);

/* Runs `work` once to learn its scratch bytes. If the call or the context asks for that figure, it
 * stops there. Otherwise it runs the work again, with that memory. */
RP_EXTERN rowpart_status rp_run_with_scratch(rowpart_context *context, rp_work work,
                                             const void *job, size_t *measure_scratch);

#endif
