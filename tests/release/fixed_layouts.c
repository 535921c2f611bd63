/* The layouts and numbers that never change. Both 0.1's headers and today's must give them. */
#include <rowpart/flag_stage.h>
#include <rowpart/rowpart.h>

#define SIZE(type, bytes) _Static_assert(sizeof(rowpart_##type) == (bytes), "size of " #type)
#define FIELD(type, field, offset, bytes)                             \
  _Static_assert(offsetof(rowpart_##type, field) == (offset) &&       \
                     sizeof(((rowpart_##type *)0)->field) == (bytes), \
                 "offset or size of " #type "." #field)
#define NUMBER(name, value) _Static_assert((ROWPART_##name) == (value), "value of " #name)

// NOLINTBEGIN(bugprone-sizeof-expression): the sizes of pointer fields are meant
SIZE(array, 272);
FIELD(array, data, 0, 8);
FIELD(array, type, 8, 4);
FIELD(array, dims, 12, 4);
FIELD(array, shape, 16, 128);
FIELD(array, strides, 144, 128);

SIZE(ragged, 552);
FIELD(ragged, elements, 0, 272);
FIELD(ragged, offsets, 272, 272);
FIELD(ragged, longest, 544, 8);

SIZE(allocator, 24);
FIELD(allocator, allocate, 0, 8);
FIELD(allocator, release, 8, 8);
FIELD(allocator, state, 16, 8);

SIZE(category_set, 8);
FIELD(category_set, offset, 0, 4);
FIELD(category_set, words, 4, 4);

SIZE(split, 32);
FIELD(split, node, 0, 4);
FIELD(split, left, 4, 4);
FIELD(split, right, 8, 4);
FIELD(split, feature, 12, 4);
FIELD(split, bin, 16, 8);
FIELD(split, threshold, 16, 4);
FIELD(split, set, 16, 8);
FIELD(split, flags, 24, 4);
FIELD(split, tag, 28, 4);

SIZE(segment, 16);
FIELD(segment, begin, 0, 4);
FIELD(segment, count, 4, 4);
FIELD(segment, buffer, 8, 4);
FIELD(segment, state, 12, 4);

SIZE(root, 16);
FIELD(root, count, 0, 4);
FIELD(root, base_row, 4, 4);
FIELD(root, lowest_row, 8, 4);
FIELD(root, highest_row, 12, 4);

SIZE(device_view, 96);
FIELD(device_view, root, 0, 8);
FIELD(device_view, segments, 8, 8);
FIELD(device_view, max_nodes, 16, 8);
FIELD(device_view, rows, 24, 16);
FIELD(device_view, positions, 40, 16);
FIELD(device_view, latched, 56, 8);

SIZE(tile, 32);
FIELD(tile, rows, 0, 8);
FIELD(tile, first_row, 8, 4);
FIELD(tile, count, 12, 4);
FIELD(tile, record, 16, 4);
FIELD(tile, number, 20, 4);
FIELD(tile, first_stripe, 24, 4);
FIELD(tile, run, 28, 4);

SIZE(flag_stage, 40);
FIELD(flag_stage, tiles, 0, 8);
FIELD(flag_stage, tile_count, 8, 8);
FIELD(flag_stage, splits, 16, 8);
FIELD(flag_stage, bits, 24, 8);
FIELD(flag_stage, left_counts, 32, 8);

SIZE(pair, 8);
FIELD(pair, gradient, 0, 4);
FIELD(pair, hessian, 4, 4);

SIZE(scale, 8);
FIELD(scale, gradient_shift, 0, 4);
FIELD(scale, hessian_shift, 4, 4);

SIZE(exponent_counts, 4448);
FIELD(exponent_counts, gradients, 0, 2224);
FIELD(exponent_counts, hessians, 2224, 2224);

SIZE(sums, 16);
FIELD(sums, gradient, 0, 8);
FIELD(sums, hessian, 8, 8);

SIZE(split_rules, 64);
FIELD(split_rules, lambda, 0, 4);
FIELD(split_rules, alpha, 4, 4);
FIELD(split_rules, gamma, 8, 4);
FIELD(split_rules, min_child_weight, 12, 4);
FIELD(split_rules, max_delta_step, 16, 4);
FIELD(split_rules, max_cat_to_onehot, 20, 4);
FIELD(split_rules, max_cat_threshold, 24, 4);

SIZE(interval, 8);
FIELD(interval, lowest, 0, 4);
FIELD(interval, highest, 4, 4);

SIZE(candidate, 80);
FIELD(candidate, split, 0, 32);
FIELD(candidate, left_sums, 32, 16);
FIELD(candidate, right_sums, 48, 16);
FIELD(candidate, gain, 64, 4);
FIELD(candidate, weight, 68, 4);
FIELD(candidate, left_weight, 72, 4);
FIELD(candidate, right_weight, 76, 4);

SIZE(node, 56);
FIELD(node, split, 0, 32);
FIELD(node, parent, 32, 4);
FIELD(node, depth, 36, 4);
FIELD(node, gain, 40, 4);
FIELD(node, hessian, 44, 4);
FIELD(node, weight, 48, 4);
FIELD(node, value, 52, 4);

#ifdef ROWPART_FOREST_H /* from 0.2 on */
FIELD(split_rules, plain_category_order, 28, 4);

SIZE(real_sums, 16);
FIELD(real_sums, gradient, 0, 8);
FIELD(real_sums, hessian, 8, 8);

SIZE(tree_entry, 40);
FIELD(tree_entry, first_node, 0, 8);
FIELD(tree_entry, first_set_word, 8, 8);
FIELD(tree_entry, first_value, 16, 8);
FIELD(tree_entry, node_count, 24, 4);
FIELD(tree_entry, set_word_count, 28, 4);
FIELD(tree_entry, output, 32, 4);
FIELD(tree_entry, outputs, 36, 4);

SIZE(row_range, 12);
FIELD(row_range, first_row, 0, 4);
FIELD(row_range, count, 4, 4);
FIELD(row_range, at_root, 8, 4);

SIZE(test_stage, 72);
FIELD(test_stage, by_slot, 0, 40);
FIELD(test_stage, range, 40, 8);
FIELD(test_stage, splits, 48, 8);
FIELD(test_stage, nodes, 56, 8);
FIELD(test_stage, bits, 64, 8);

NUMBER(TEST_AUTO, 0);
NUMBER(TEST_BY_SLOT, 1);
NUMBER(TEST_BY_ROW, 2);
NUMBER(ALL_TREES, -1);
#endif

// NOLINTEND(bugprone-sizeof-expression)

NUMBER(I8, 1);
NUMBER(I16, 2);
NUMBER(I32, 3);
NUMBER(I64, 4);
NUMBER(U8, 5);
NUMBER(U16, 6);
NUMBER(U32, 7);
NUMBER(U64, 8);
NUMBER(F16, 9);
NUMBER(BF16, 10);
NUMBER(F32, 11);
NUMBER(F64, 12);

NUMBER(OK, 0);
NUMBER(ERROR_ARGUMENT, 1);
NUMBER(ERROR_RANGE, 2);
NUMBER(ERROR_MEMORY, 3);
NUMBER(ERROR_NO_DEVICE, 4);
NUMBER(ERROR_UNSUPPORTED, 5);
NUMBER(ERROR_BATCH, 6);
NUMBER(ERROR_DATA, 7);
NUMBER(ERROR_CUDA, 8);
NUMBER(ERROR_WORKERS, 9);

NUMBER(DEVICE_AUTO, 0);
NUMBER(DEVICE_CPU, 1);
NUMBER(DEVICE_CUDA, 2);
NUMBER(MEMORY_HOST, 0);
NUMBER(MEMORY_DEVICE, 1);

NUMBER(GROW_DEPTHWISE, 0);
NUMBER(GROW_LEAFWISE, 1);

NUMBER(BINS_8, 1);
NUMBER(BINS_16, 2);
NUMBER(BINS_32, 3);
NUMBER(BINS_PACKED, 4);
NUMBER(FLOAT_32, 5);

NUMBER(SPLIT_MISSING_LEFT, 1);
NUMBER(SPLIT_OR_EQUAL, 2);
NUMBER(SPLIT_CATEGORICAL, 4);
NUMBER(SPLIT_SET_LEFT, 8);
NUMBER(NODE_UNUSED, 0);
NUMBER(NODE_LEAF, 1);
NUMBER(NODE_SPLIT, 2);

NUMBER(REDUCE_SUM, 0);
NUMBER(REDUCE_MAX, 1);

NUMBER(TOPK_AUTO, 0);
NUMBER(TOPK_WARP_SORT, 1);
NUMBER(TOPK_BLOCK_SELECT, 2);
NUMBER(TOPK_RADIX_SELECT, 3);

NUMBER(NO_NODE, -1);
NUMBER(NO_MISSING_BIN, -1);
NUMBER(ALL_ROWS, -1);
NUMBER(BUFFER_NONE, 2);
NUMBER(MESSAGE_SIZE, 256);
NUMBER(EXPONENT_BIAS, 150);
