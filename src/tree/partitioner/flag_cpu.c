/* Testing a tile's rows. Most of a split's time goes into fetching their bins. Deep in a tree that
 * takes a cache line for almost every row, so each is prefetched some hundreds of slots ahead. */
#include "tree/partitioner/flag_cpu.h"

#include "common/cpu/compact_cpu.h"
#include "common/cpu/threads_cpu.h"
#include "tree/data/go_left.h"

_Static_assert(ROWPART_TILE_SLOTS <= ROWPART_MAX_BLOCK_ROWS, "a callback gets a tile");

/* All that it takes to decide the rows of one tile. */
typedef struct decider {
  const uint32_t *rows;
  uint32_t count, base_row;
  bool rows_are_consecutive;
  /* The slots to prefetch for, from the tile's first. They run on into the leaf's next tile. */
  uint32_t prefetch_begin, prefetch_end;
  const rowpart_matrix *matrix;
  int32_t feature;
  rp_test test;
  rp_column column;
  const uint8_t *sides; /* by code, for codes of up to 8 bits */
  const uint32_t *row_bits;
} decider;

/* `row` counts from the base row. */
typedef uint32_t (*decide_row)(const decider *decide, int64_t row);

RP_ALWAYS_INLINE void prefetch_row(const decider *decide, uint32_t row) {
  const rp_column *column = &decide->column;
  const int64_t offset = (row - decide->base_row) * column->step;
  const bool is_packed = column->encoding == ROWPART_BINS_PACKED;
  /* Into L2, which can wait for more lines at once than L1 can. */
  __builtin_prefetch(column->start + (is_packed ? (column->first_bit + offset) >> 3 : offset), 0,
                     2);
}

/* Inlined for each kind of decision. A word is put together in a register: with no store between
 * them, the core runs far ahead and the loads' misses overlap. */
RP_ALWAYS_INLINE void flag_rows(decide_row goes_left, decider decide, uint32_t *bits) {
  enum { AHEAD = RP_SPLIT_CPU_PREFETCH_SLOTS };
  for (uint32_t slot = decide.prefetch_begin; slot < AHEAD && slot < decide.prefetch_end; ++slot)
    prefetch_row(&decide, decide.rows[slot]);
  for (uint32_t at = 0; at < decide.count; at += 32) {
    const uint32_t *rows = decide.rows + at;
    uint32_t word = 0;
    if (at + AHEAD + 32 <= decide.prefetch_end) {
      rp_prefetch_ahead(rows + AHEAD);
      rp_prefetch_ahead(rows + AHEAD + 16);
#pragma GCC unroll 32
      for (uint32_t i = 0; i < 32; ++i) prefetch_row(&decide, rows[AHEAD + i]);
    }
    if (at + 32 <= decide.count) {
      rp_prefetch_ahead(rows);
      rp_prefetch_ahead(rows + 16);
#pragma GCC unroll 32
      for (int i = 0; i < 32; ++i) word |= goes_left(&decide, rows[i] - decide.base_row) << i;
    } else {
      for (uint32_t i = 0; at + i < decide.count; ++i)
        word |= goes_left(&decide, rows[i] - decide.base_row) << i;
    }
    bits[at / 32] = word;
  }
}

/* A search misses the cache several times in turn. So the columns that it may look at in a later
 * row are fetched at once, unless they are many. */
static void flag_sparse_rows(decider decide, uint32_t *bits) {
  enum { AHEAD = 8, LINE_COLUMNS = 16, MOST_COLUMNS = 8 * LINE_COLUMNS };
  const rowpart_matrix *matrix = decide.matrix;
  memset(bits, 0, (decide.count + 31) / 32 * sizeof *bits);
  for (uint32_t i = 0; i < decide.count; ++i) {
    if (i + 2 * AHEAD < decide.count) {
      const int64_t far_row = decide.rows[i + 2 * AHEAD] - decide.base_row;
      __builtin_prefetch((const char *)matrix->row_offsets + far_row * rp_offset_bytes(matrix));
      const int64_t row = decide.rows[i + AHEAD] - decide.base_row;
      const int64_t begin = rp_row_offset(matrix, row);
      const int64_t count = rp_min(rp_row_offset(matrix, row + 1) - begin, decide.feature + 1);
      for (int64_t at = 0; count <= MOST_COLUMNS && at < count; at += LINE_COLUMNS)
        __builtin_prefetch(matrix->columns + begin + at);
    }
    const int64_t row = decide.rows[i] - decide.base_row;
    bits[i / 32] |= (uint32_t)rp_sparse_goes_left(matrix, &decide.test, decide.feature, row)
                    << i % 32;
  }
}

static inline uint32_t by_code(const decider *decide, int64_t row) {
  return rp_goes_left(&decide->test, rp_load_code(&decide->column, row));
}

static inline uint32_t by_table(const decider *decide, int64_t row) {
  return decide->sides[rp_load_code(&decide->column, row)];
}

/* For a set that is not empty, and no missing bin. It does not branch on the code. */
static inline uint32_t by_set(const decider *decide, int64_t row) {
  const rp_test *test = &decide->test;
  const uint32_t code = rp_load_code(&decide->column, row), has_word = code / 32 < test->set_words;
  return (test->set[code / 32 & -has_word] >> code % 32 & has_word) ^ !test->set_left;
}

/* For packed 4-bit codes, which never cross a byte. */
static inline uint32_t by_nibble(const decider *decide, int64_t row) {
  const int64_t nibble = (decide->column.first_bit >> 2) + row * (decide->column.step >> 2);
  const int shift = (int)((nibble ^ decide->column.highest_bit_first) & 1) * 4;
  return decide->sides[decide->column.start[nibble >> 1] >> shift & 15];
}

static inline uint32_t by_row_bit(const decider *decide, int64_t place) {
  return rp_row_bit(decide->row_bits, (uint32_t)place);
}

/* Here and below, constants restate what a branch already knows, which folds other cases away. */
RP_ALWAYS_INLINE void flag_numbers(rowpart_encoding encoding, decider decide, uint32_t *bits) {
  decide.column.encoding = encoding;
  decide.test.is_float = encoding == ROWPART_FLOAT_32;
  decide.test.is_categorical = false;
  flag_rows(by_code, decide, bits);
}

/* Which of the 32 codes from `first` on go left. */
static uint32_t left_codes(const rp_test *test, uint32_t first) {
  const uint32_t missing_place = test->missing_bin - first, last = test->last_left_bin;
  const uint32_t missing = test->has_missing_bin && missing_place < 32 ? 1u << missing_place : 0;
  const uint32_t members = first / 32 < test->set_words ? test->set[first / 32] : 0;
  const uint32_t passing = test->is_categorical ? (test->set_left ? members : ~members)
                           : !test->has_left_bins || last < first ? 0
                           : last - first < 31                    ? (2u << (last - first)) - 1
                                                                  : UINT32_MAX;
  return rp_join(test, missing, passing);
}

/* With so few codes, it is the codes that are tested. */
static void flag_bytes(decider decide, uint32_t *bits) {
  enum { CODES = 256, WORDS = CODES / 32 };
  uint32_t left_set[WORDS];
  for (uint32_t w = 0; w < WORDS; ++w) left_set[w] = left_codes(&decide.test, 32 * w);
  if (decide.rows_are_consecutive && decide.column.step == 1) {
    const uint8_t *codes = decide.column.start + (decide.rows[0] - decide.base_row);
    const uint32_t done = (uint32_t)rp_pack_members(bits, codes, decide.count, left_set);
    decide.rows += done;
    decide.count -= done;
    bits += done / 32;
  }
  uint8_t sides[CODES];
  rp_unpack_flags(sides, left_set, WORDS);
  decide.sides = sides;
  decide.column.encoding = ROWPART_BINS_8;
  if (decide.column.step == 1 && decide.base_row == 0) {
    decide.column.step = 1;
    decide.base_row = 0;
    flag_rows(by_table, decide, bits);
  } else {
    flag_rows(by_table, decide, bits);
  }
}

static void flag_nibbles(decider decide, uint32_t *bits) {
  const uint32_t left_set = left_codes(&decide.test, 0);
  uint8_t sides[32];
  rp_unpack_flags(sides, &left_set, 1);
  decide.sides = sides;
  decide.column.encoding = ROWPART_BINS_PACKED;
  const rp_column column = decide.column;
  if (column.step == 4 && column.first_bit % 8 == 0 && !column.highest_bit_first &&
      decide.base_row == 0) {
    decide.column = (rp_column){
        .encoding = ROWPART_BINS_PACKED, .start = column.start + column.first_bit / 8, .step = 4};
    decide.base_row = 0;
    flag_rows(by_nibble, decide, bits);
  } else {
    flag_rows(by_nibble, decide, bits);
  }
}

static void flag_column(decider decide, uint32_t *bits) {
  const rowpart_encoding encoding = decide.column.encoding;
  const bool is_number = !decide.test.is_categorical;
  if (encoding == ROWPART_BINS_8) {
    flag_bytes(decide, bits);
  } else if (encoding == ROWPART_BINS_PACKED && decide.column.packed_bits == 4) {
    flag_nibbles(decide, bits);
  } else if (encoding == ROWPART_BINS_16 && is_number) {
    flag_numbers(ROWPART_BINS_16, decide, bits);
  } else if (encoding == ROWPART_BINS_16 && decide.test.set_words && !decide.test.has_missing_bin) {
    decide.column.encoding = ROWPART_BINS_16;
    flag_rows(by_set, decide, bits);
  } else if (encoding == ROWPART_FLOAT_32 && is_number) {
    flag_numbers(ROWPART_FLOAT_32, decide, bits);
  } else {
    flag_rows(by_code, decide, bits);
  }
}

/* For a batch that has been tested by row. */
static void flag_by_row_bits(decider decide, const rp_row_tree *tree, uint32_t *bits) {
  decide.base_row = tree->header->by_row.first_row;
  decide.row_bits = tree->row_bits;
  decide.prefetch_end = 0;
  flag_rows(by_row_bit, decide, bits);
}

/* The caller's flags are a column of bytes, of which all but 0 go left. */
static void flag_by_flags(decider decide, const uint8_t *flags, uint32_t *bits) {
  static const uint32_t zero_alone = 1;
  decide.test = (rp_test){.is_categorical = true, .set = &zero_alone, .set_words = 1};
  decide.column = (rp_column){.encoding = ROWPART_BINS_8, .start = flags, .step = 1};
  flag_bytes(decide, bits);
}

static void flag_by_matrix(decider decide, const rp_split_job *job, const rowpart_split *split,
                           uint32_t *bits) {
  const rowpart_matrix *matrix = decide.matrix = job->predicate.matrix;
  decide.feature = split->feature;
  decide.test = rp_test_of(matrix, split, job->batch.set_words);
  if (matrix->row_offsets) {
    flag_sparse_rows(decide, bits);
  } else {
    decide.column = rp_column_of(matrix, rp_plainest_encoding(matrix), split->feature);
    flag_column(decide, bits);
  }
}

static decider decider_of(const rp_row_tree *tree, const rp_split_job *job,
                          const rowpart_tile *tile, const uint32_t *rows) {
  /* In a bag that does not rise this means little, but is most likely large, as it should be. */
  const uint32_t distance = rp_row_of_tile(tile, tile->count - 1) - rp_row_of_tile(tile, 0);
  const uint32_t mean_gap = distance / tile->count;
  decider decide = {.rows = rows,
                    .count = tile->count,
                    .base_row = tree->header->root.base_row,
                    .rows_are_consecutive = !tree->header->may_repeat && distance < tile->count};
  const double row_bytes = (double)job->column_span / (double)job->limits.rows;
  if (tile->rows && job->column_span > RP_SPLIT_CPU_CACHED_BYTES &&
      mean_gap * row_bytes >= RP_SPLIT_CPU_PREFETCH_GAP_BYTES) {
    const rp_run *run = &tree->runs[tile->run];
    const uint32_t before = rp_slots_before(run, tile);
    decide.prefetch_begin = before ? RP_SPLIT_CPU_PREFETCH_SLOTS : 0;
    decide.prefetch_end = run->slots.count - before;
  }
  return decide;
}

bool rp_flag_tile_cpu(const rp_row_tree *tree, const void *split_job, const rowpart_tile *tile) {
  const rp_split_job *job = split_job;
  const rp_predicate *by = &job->predicate;
  uint32_t spare[ROWPART_TILE_SLOTS], *bits = rp_bits_of_tile(tree, tile);
  const uint32_t *rows = rp_rows_of_tile(tile, spare);
  const rowpart_split *split = &job->batch.splits[tile->record];
  if (by->callback) {
    uint8_t goes_left[ROWPART_TILE_SLOTS];
    if (by->callback(by->state, split, rows, tile->count, goes_left) < 0) return false;
    rp_pack_flags(bits, goes_left, tile->count);
  } else if (tree->header->by_row.count) {
    flag_by_row_bits(decider_of(tree, job, tile, rows), tree, bits);
  } else if (by->matrix) {
    flag_by_matrix(decider_of(tree, job, tile, rows), job, split, bits);
  } else {
    flag_by_flags(decider_of(tree, job, tile, rows), by->flags, bits);
  }
  tree->left_counts[tile->number] = (uint32_t)rp_count_ones(bits, (tile->count + 31) / 32);
  return true;
}
