/* Checking the caller's description of a matrix. */
#ifndef RP_TREE_MATRIX_H
#define RP_TREE_MATRIX_H

#include "common/runtime/context.h"
#include "rowpart/matrix.h"

/* Copies `given` to `matrix`, and refuses one whose elements could not all be addressed. */
RP_EXTERN rowpart_status rp_read_matrix(rowpart_context *context, const rowpart_matrix *given,
                                        rowpart_matrix *matrix);

/* The same for a matrix whose offsets and columns are to be checked: sparse, with its `entries`. */
RP_EXTERN rowpart_status rp_read_sparse(rowpart_context *context, const rowpart_matrix *given,
                                        rowpart_matrix *matrix);

/* The same for sparse floats to be binned. The copy takes the cuts' `missing_value`. */
RP_EXTERN rowpart_status rp_read_sparse_floats(rowpart_context *context,
                                               const rowpart_matrix *given, float missing_value,
                                               rowpart_matrix *matrix);

/* The bytes from a column's first row to its last; 0 for a sparse matrix. */
RP_EXTERN int64_t rp_column_span(const rowpart_matrix *matrix);

#endif
