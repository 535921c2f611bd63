/* A stretch of a row as keys, and the search for those in a range: the loops in which top-k and
 * partition spend their time. */
#ifndef RP_COMMON_TILE_CPU_H
#define RP_COMMON_TILE_CPU_H

#include "common/select/row_cpu.h"

/* Small enough to stay in the first-level cache through several searches. */
enum { RP_TILE = 1024 };

typedef struct rp_tile {
  rp_span span;
  int64_t bytes;
  bool uses_avx2;
  _Alignas(32) unsigned char keys[RP_TILE * sizeof(uint64_t)]; /* in the elements' own width */
} rp_tile;

/* Reads from `begin` to `end`, or as much of that as fits. */
void rp_read_tile(const rp_row *row, int64_t begin, int64_t end, rp_tile *tile);

int64_t rp_count_in_tile(const rp_tile *tile, rp_key_range range);

/* The same, and stores the positions in the row, but not the keys. */
int64_t rp_find_in_tile(const rp_tile *tile, rp_key_range range, rp_entry *found);

/* The same, and writes the row's outputs for them, from slot `first` on. */
int64_t rp_write_from_tile(const rp_row *row, const rp_tile *tile, rp_key_range range,
                           int64_t first);

#endif
