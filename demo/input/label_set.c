#include "input/label_set.h"

#include <string.h>

#include "support/float_text.h"
#include "support/heap.h"

static int count_below(const label_set *set, long double value) {
  int rank = 0;
  for (int choices = set->count + 1; choices > 1; choices -= choices / 2) {
    rank += (set->values[rank + choices / 2 - 1] < value) * (choices / 2);
  }
  return rank;
}

void set_row_id(label_set *set, int64_t file_row, uint16_t id) {
  // Earlier rows that have no id have no label. They will be dropped, so any id does for them.
  for (; set->next_file_row <= file_row; set->next_file_row += set->ranks) {
    if (set->row_count == set->row_capacity) {
      set->row_ids = reserve_array(set->row_ids, &set->row_capacity, set->row_count + 1, sizeof id);
    }
    set->row_ids[set->row_count++] = id;
  }
}

bool add_label(label_set *set, int64_t file_row, long double value) {
  if (set->count == 0) {
    set->next_file_row = file_row_of(0);
    set->ranks = this_process().ranks;
  }
  const int rank = count_below(set, value), above = set->count - rank;
  if (above == 0 || set->values[rank] != value) {
    if (set->count == MAX_CLASSES) {
      set->count = 0;
      return false;
    }
    memmove(set->values + rank + 1, set->values + rank, above * sizeof *set->values);
    memmove(set->ids + rank + 1, set->ids + rank, above * sizeof *set->ids);
    set->values[rank] = value + 0.0L;  // makes -0 into 0
    set->ids[rank] = (uint16_t)set->count++;
    const int index = (float)value == value ? common_index_of((float)value) : -1;
    if (index >= 0) set->common_ids[index] = (uint16_t)set->count;
  }
  set_row_id(set, file_row, set->ids[rank]);
  return true;
}

void store_labels(const label_set *set, bool is_float32, table *data) {
  if (set->count == 0) return;
  uint16_t rank_by_id[MAX_CLASSES];
  for (int rank = 0; rank < set->count; ++rank) {
    const long double value = set->values[rank];
    const float_text name = is_float32 ? format_float((float)value) : format_exact(value);
    add_word(&data->distinct_labels, name.text, strlen(name.text));
    rank_by_id[set->ids[rank]] = (uint16_t)rank;
  }
  data->label_ranks = NEW_ARRAY(uint16_t, data->rows);
  for (int64_t row = 0; row < set->row_count; ++row) {
    data->label_ranks[row] = rank_by_id[set->row_ids[row]];
  }
}
