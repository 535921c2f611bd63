/* A sorting network that sorts eight short sequences at once, one in each lane of a vector.
 * Element i of a lane is at [i * RP_LANES + lane]. */
#ifndef RP_COMMON_NETWORK_CPU_H
#define RP_COMMON_NETWORK_CPU_H

#include <stdint.h>

enum { RP_LANES = 8 };

typedef struct rp_lanes {
  int key_bytes;             /* 4 or 8 */
  int32_t length;            /* of the longest lane; from 1 to 2^16 */
  int32_t lengths[RP_LANES]; /* a shorter lane is filled up with any keys, best one of its own */
  void *keys;
  uint32_t *positions; /* has room for length + 1 elements in each lane */
} rp_lanes;

/* Lists each lane's positions in the stable order of its keys. Returns a bit for each lane that it
 * gave up on, whose positions are then in the wrong order. */
unsigned rp_sort_lanes(const rp_lanes *lanes);

/* Sorts the first `length` words of each lane, and overwrites the one after them. */
void rp_sort_words(uint32_t *words, int32_t length);

#endif
