#include "tree/partitioner/faults.h"

#define IN_RECORD(field, problem) \
  { ROWPART_ERROR_BATCH, "split record", field, problem }

#define ID_FAULTS(field, wrong_state)                                  \
  IN_RECORD(field, "is out of range: max_nodes allows ids from 0 to"), \
      IN_RECORD(field, wrong_state), IN_RECORD(field, "is named twice, first by record")

const rp_fault_kind rp_split_faults[RP_SPLIT_FAULTS] = {
    [RP_FAULT_NODE] = ID_FAULTS("node", "is not a leaf"),
    [RP_FAULT_LEFT] = ID_FAULTS("left", "is already in use"),
    [RP_FAULT_RIGHT] = ID_FAULTS("right", "is already in use"),
    [RP_FAULT_SAME_CHILDREN] = IN_RECORD("right", "is also the left child"),
    [RP_FAULT_FLAGS] = IN_RECORD("flags", "has an unknown bit"),
    [RP_FAULT_FEATURE] = IN_RECORD("feature", "is out of range: the matrix has"),
    [RP_FAULT_SET] = IN_RECORD("the set's end", "is out of range: set_word_count is"),
    [RP_FAULT_ROW_BELOW] = {ROWPART_ERROR_DATA, "partitioner", "row", "is below the base row,"},
    [RP_FAULT_ROW_ABOVE] = {ROWPART_ERROR_DATA, "partitioner", "row",
                            "is out of range: the array passed ends before row"},
    [RP_FAULT_LEAF_VALUE] = {ROWPART_ERROR_DATA, "partitioner", "leaf",
                             "has no value: value_count is"},
    [RP_FAULT_LEAF_ID] = {ROWPART_ERROR_DATA, "row", "leaf", "is out of range: leaf_count is"},
};
