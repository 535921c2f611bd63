/* The CPU's scatter: keeping the flagged elements of an array, in order. */
#ifndef RP_COMMON_COMPACT_CPU_H
#define RP_COMMON_COMPACT_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies the first `count` elements whose bit equals `wanted`, of which there must be that many.
 * With no `from`, each element is its own index.
 * It reads nothing past the last of them, and writes nothing past to[count - 1]. */
void rp_compact(uint32_t *to, size_t count, const uint32_t *from, const uint32_t *bits,
                bool wanted);

#endif
