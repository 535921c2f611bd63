#include "common/select/row_cpu.h"

#include <math.h>

#include "common/select/network_cpu.h"
#include "common/select/width_cpu.h"

/* ---- Reading ---- */

RP_PER_WIDTH uint64_t key_at(int bytes, rp_line input, rp_order order, int64_t position) {
  const uint64_t element = rp_load_bits(bytes, input.data, input.start + position * input.stride);
  return rp_key_of_bits(bytes, order, element);
}

RP_PER_WIDTH void load_keys(int bytes, rp_line input, rp_order order, rp_entry *entries,
                            int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    entries[i].key = key_at(bytes, input, order, entries[i].position);
}

void rp_load_keys(const rp_row *row, rp_entry *entries, int64_t count) {
  RP_WITH_WIDTH(row->input.bytes, load_keys, row->input, row->order, entries, count);
}

RP_PER_WIDTH void load_span(int bytes, rp_line input, rp_order order, rp_entry *entries,
                            rp_span span) {
  for (int64_t i = span.begin; i < span.end; ++i)
    entries[i] = (rp_entry){key_at(bytes, input, order, i), i};
}

typedef struct transfer {
  const rp_row *row;
  rp_entry *entries;
  int64_t count;
  int parts;
} transfer;

static void load_part(void *state, int64_t part, int thread) {
  (void)thread;
  const transfer *load = state;
  const rp_span span = rp_part_of(load->count, part, load->parts);
  RP_WITH_WIDTH(load->row->input.bytes, load_span, load->row->input, load->row->order,
                load->entries, span);
}

void rp_load_row(const rp_row *row, const rp_workspace *space) {
  transfer load = {row, space->entries, row->length, space->parts};
  rp_parallel_for(load.parts, load.parts, load_part, &load);
}

rp_key_range rp_bracket_rank(const rp_row *row, const rp_workspace *space, int64_t samples,
                             int64_t rank) {
  // One element from each stretch of the row, at a place that keeps in step with no period.
  const int64_t stretch = row->length / samples;
  uint64_t random = 0;
  for (int64_t i = 0; i < samples; ++i) {
    random = random * UINT64_C(6364136223846793005) + 1;
    space->entries[i].position = i * stretch + (int64_t)((random >> 32) * stretch >> 32);
  }
  rp_load_keys(row, space->entries, samples);

  // The number of samples below the rank is binomial. A miss only costs another read.
  const double share = (double)rank / (double)row->length, mean = share * (double)samples;
  const double margin = 2.5 * sqrt(mean * (1 - share)) + 2;
  const int64_t below = (int64_t)(mean - margin), above = (int64_t)(mean + margin);
  rp_key_range range = RP_ALL_KEYS;
  if (below > 0) range.low = rp_select_entry(space->entries, space->spare, samples, below).key;
  if (above < samples)
    range.high = rp_select_entry(space->entries, space->spare, samples, above).key;
  return range;
}

/* ---- Writing ---- */

/* Positions in a row: those of `entries` or, without any, `base` plus offsets `step` apart. */
typedef struct picks {
  const rp_entry *entries;
  const uint32_t *offsets;
  int64_t base, step, count;
} picks;

/* Each slot gets the element of `from` at a position or, without one, the position. */
RP_PER_WIDTH void write_line(int bytes, rp_line to, rp_line from, picks chosen, int64_t first) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < chosen.count; ++i) {
    const int64_t position =
        chosen.entries ? chosen.entries[i].position : chosen.base + chosen.offsets[i * chosen.step];
    const uint64_t bits = from.data
                              ? rp_load_bits(bytes, from.data, from.start + position * from.stride)
                              : (uint64_t)position;
    rp_store_bits(bytes, to.data, to.start + (first + i) * to.stride, bits);
  }
}

RP_PER_WIDTH void write_picks(const rp_row *row, picks chosen, int64_t first) {
  if (row->values.data) {
    RP_WITH_WIDTH(row->values.bytes, write_line, row->values, row->input, chosen, first);
  }
  if (row->indices.data) {
    RP_WITH_WIDTH(row->indices.bytes, write_line, row->indices, row->carried, chosen, first);
  }
}

void rp_write_entries(const rp_row *row, const rp_entry *entries, int64_t count, int64_t first) {
  if (entries) write_picks(row, (picks){.entries = entries, .count = count}, first);
}

void rp_write_offsets(const rp_row *row, int64_t base, const uint32_t *offsets, int64_t count,
                      int64_t first) {
  write_picks(row, (picks){.offsets = offsets, .base = base, .step = 1, .count = count}, first);
}

void rp_write_lane(const rp_row *row, const uint32_t *positions, int64_t count) {
  write_picks(row, (picks){.offsets = positions, .step = RP_LANES, .count = count}, 0);
}

static void write_part(void *state, int64_t part, int thread) {
  (void)thread;
  const transfer *write = state;
  const rp_span span = rp_part_of(write->count, part, write->parts);
  rp_write_entries(write->row, write->entries + span.begin, span.end - span.begin, span.begin);
}

void rp_write_row(const rp_row *row, const rp_workspace *space, int64_t count) {
  transfer write = {row, space->entries, count, rp_threads_for(count, space->parts)};
  rp_parallel_for(write.parts, write.parts, write_part, &write);
}

static void fill_line(rp_line line, rp_span slots, uint64_t bits) {
  if (!line.data) return;
  for (int64_t slot = slots.begin; slot < slots.end; ++slot) {
    rp_store_bits((int)line.bytes, line.data, line.start + slot * line.stride, bits);
  }
}

void rp_write_padding(const rp_row *row, rp_span slots) {
  fill_line(row->values, slots, 0);
  fill_line(row->indices, slots, UINT64_MAX);
}
