/* The one order of select and sort, as an unsigned key for each element. Compiles as C and CUDA.
 *
 * Every call is phrased as "smallest keys first": a descending call flips all the bits. Code is
 * then written per key width, and the element type is these three numbers. */
#ifndef RP_COMMON_KEY_H
#define RP_COMMON_KEY_H

#include "rowpart/array.h"

typedef struct rp_order {
  uint64_t flip;     /* xor-ed in last: the sign bit of a signed integer; all bits to descend */
  uint64_t infinity; /* the bits of a float's +infinity; 0 for an integer */
  uint32_t bytes;
} rp_order;

static inline rp_order rp_order_of(rowpart_type type, bool descending) {
  const uint32_t bytes = (uint32_t)rowpart_type_bytes(type);
  const uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
  const bool is_signed =
      type == ROWPART_I8 || type == ROWPART_I16 || type == ROWPART_I32 || type == ROWPART_I64;
  rp_order order;
  order.flip = (is_signed ? sign : 0) ^ (descending ? sign | (sign - 1) : 0);
  order.infinity = type == ROWPART_F16    ? 0x7c00
                   : type == ROWPART_BF16 ? 0x7f80
                   : type == ROWPART_F32  ? 0x7f800000
                   : type == ROWPART_F64  ? UINT64_C(0x7ff0000000000000)
                                          : 0;
  order.bytes = bytes;
  return order;
}

/* A float's key is the middle of the range plus or minus its magnitude, so the zeros meet; every
 * NaN takes the top. Those are the only keys that do not give their element back. */
#define RP_DEFINE_KEY(width)                                                               \
  ROWPART_INLINE uint##width##_t rp_key##width(rp_order order, uint##width##_t element) {  \
    typedef uint##width##_t bits;                                                          \
    const bits sign = (bits)((bits)1 << ((width)-1)), magnitude = (bits)(element & ~sign); \
    const bits number = (bits)(element & sign ? sign - magnitude : sign + magnitude);      \
    const bits of_float = magnitude > (bits)order.infinity ? (bits) ~(bits)0 : number;     \
    return (bits)((order.infinity ? of_float : element) ^ (bits)order.flip);               \
  }

RP_DEFINE_KEY(8)
RP_DEFINE_KEY(16)
RP_DEFINE_KEY(32)
RP_DEFINE_KEY(64)

#endif
