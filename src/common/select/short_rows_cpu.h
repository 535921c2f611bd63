/* Any select or sort of several short rows at once: the network sorts them, a row to a lane, and
 * the outputs are read off that order. */
#ifndef RP_COMMON_SHORT_ROWS_CPU_H
#define RP_COMMON_SHORT_ROWS_CPU_H

#include "common/select/network_cpu.h"
#include "common/select/row_cpu.h"

/* What a call writes for each row. */
typedef struct rp_answer {
  enum { RP_FIRST_IN_ORDER, RP_FIRST_BY_POSITION, RP_AT_RANKS, RP_PARTITIONED } kind;
  int64_t length; /* of the outputs */
  const int64_t *ranks;
  int64_t rank_count;
} rp_answer;

/* What both arrays of the workspace must hold for rows of up to `length`, in entries. */
int64_t rp_short_rows_capacity(const rp_answer *answer, int64_t length);

/* Takes up to RP_LANES rows of one job. Returns a bit for each whose outputs are still to do. */
unsigned rp_answer_short_rows(const rp_answer *answer, const rp_row *rows, int count,
                              const rp_workspace *space);

#endif
