/* Checking the arrays of a call, and reducing them to rows and operands. */
#ifndef RP_COMMON_ARRAY_H
#define RP_COMMON_ARRAY_H

#include "common/array/rows.h"

/* An array under the name that messages give it. Only rp_check_input() insists on the array: the
 * other functions pass over one that is left out. */
typedef struct rp_argument {
  const char *name;
  const rowpart_array *array;
} rp_argument;

/* Refuses an array that cannot be addressed. Every array goes through this first. */
rowpart_status rp_check_array(rowpart_context *context, rp_argument argument);

/* The same, and turns *axis into one that counts from the front. */
rowpart_status rp_check_input(rowpart_context *context, rp_argument input, int64_t *axis);

/* The same, for an array that must have the dimensions of `model`. */
rowpart_status rp_check_shaped(rowpart_context *context, rp_argument argument,
                               const rowpart_array *model);

rowpart_status rp_check_dims(rowpart_context *context, rp_argument argument, int32_t dims);
rowpart_status rp_check_same_type(rowpart_context *context, rp_argument argument,
                                  rp_argument model);

/* ROWPART_I32 or ROWPART_I64, and wide enough for `largest`. */
rowpart_status rp_check_index_type(rowpart_context *context, rp_argument argument, int64_t largest);

/* Refuses an output that shares a byte with itself, with another output or with an input. */
rowpart_status rp_check_overlap(rowpart_context *context, const rp_argument *inputs,
                                int input_count, const rp_argument *outputs, int output_count);

const char *rp_type_name(rowpart_type type);

/* The rows along `axis` of arrays[0], and an operand for each array. */
void rp_reduce_to_rows(const rp_argument *arrays, int count, int64_t axis, rp_rows *rows,
                       rp_operand *const *operands);

/* A vector as one row, or a matrix as its rows. */
rp_operand rp_operand_of(const rowpart_array *array);

#endif
