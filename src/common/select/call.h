/* The steps that the entry points of select and sort share, from arguments to a back end. */
#ifndef RP_COMMON_CALL_H
#define RP_COMMON_CALL_H

#include "common/array/array.h"
#include "common/select/job.h"

/* The arrays of a select or a sort, as the caller gave them. */
typedef struct rp_call {
  rp_argument input, carried, values, indices;
  bool carries_payload; /* `carried` and `indices` are of any one type, not an index type */
} rp_call;

static inline rp_call rp_call_of(const rowpart_array *input, const rowpart_array *values,
                                 const rowpart_array *indices) {
  return (rp_call){
      .input = {"input", input}, .values = {"values", values}, .indices = {"indices", indices}};
}

/* Checks the shapes and types of all but the input, whose rows have up to `length` elements. */
rowpart_status rp_check_call(rowpart_context *context, const rp_call *call,
                             const rowpart_array *output_shape, int64_t length);

/* Checks all but the input, for outputs of `output_length` along the axis, and fills in the job. */
rowpart_status rp_make_job(rowpart_context *context, const rp_call *call, int64_t axis,
                           int64_t output_length, bool descending, rp_job *job);

#endif
