/* One row of a select or a sort on the CPU: reading it as entries, and writing its outputs. */
#ifndef RP_COMMON_ROW_CPU_H
#define RP_COMMON_ROW_CPU_H

#include "common/select/entries_cpu.h"
#include "common/select/job.h"

/* An operand's elements in this row. */
typedef struct rp_line {
  void *data;
  int64_t bytes, start, stride;
} rp_line;

typedef struct rp_row {
  int64_t length;
  rp_order order;
  rp_line input, carried, values, indices;
} rp_row;

/* ---- Reading ---- */

/* Fills in the key that belongs to each entry's position. */
void rp_load_keys(const rp_row *row, rp_entry *entries, int64_t count);

/* The whole row, into space->entries. */
void rp_load_row(const rp_row *row, const rp_workspace *space);

/* Keys between which the one at `rank` very probably lies, judged from a sample of `samples`
 * elements, which must fit in the workspace. */
rp_key_range rp_bracket_rank(const rp_row *row, const rp_workspace *space, int64_t samples,
                             int64_t rank);

/* ---- Writing ---- */

/* Writes the outputs for the entries' positions, from slot `first` on. */
void rp_write_entries(const rp_row *row, const rp_entry *entries, int64_t count, int64_t first);

/* The same for the positions `base` + offsets[i]. */
void rp_write_offsets(const rp_row *row, int64_t base, const uint32_t *offsets, int64_t count,
                      int64_t first);

/* The same for a lane of the sorting network, from slot 0. */
void rp_write_lane(const rp_row *row, const uint32_t *positions, int64_t count);

/* The same for space->entries, from slot 0, with the workspace's threads. */
void rp_write_row(const rp_row *row, const rp_workspace *space, int64_t count);

/* Zero values and the index -1. */
void rp_write_padding(const rp_row *row, rp_span slots);

#endif
