// Long rows whose neighbours share their cache lines, as along axis 0, are copied to contiguous
// memory for the kernels that take one row to a block. The outputs are copied back likewise.
#pragma once

#include <iterator>

#include "common/select/select.cuh"
#include "common/select/tuning.h"

namespace rp {

enum class copy_direction { to_contiguous, from_contiguous };

// Between `count` rows of `strided`, from `first_row` on, and the first rows of `contiguous`. The
// elements are `length` a row, and may widen from 4 bytes to 8 on the way.
void copy_rows(queue &queue, const rp_rows &rows, const rp_operand &strided, int64_t first_row,
               int64_t count, int64_t length, const rp_operand &contiguous,
               copy_direction direction);

// Reading such rows as they lie wastes less than copying them would take. Narrow elements are cheap
// to copy, and only then can they be loaded several at a time.
inline bool is_nearly_contiguous(const rp_operand &input) {
  return input.bytes >= 4 && std::abs(input.stride) * input.bytes <= RP_LONGEST_UNCOPIED_STRIDE;
}

struct job_operand {
  using member_pointer = decltype(&rp_job::input);

  member_pointer member;
  int64_t length;
  copy_direction direction;
};

// Calls run(job, scratch) for the job itself, or for each batch of its rows, made contiguous.
template <class Run>
void with_contiguous_rows(queue &queue, const rp_job &job, int64_t output_length, rp_arena *scratch,
                          Run run) {
  const rp_rows &rows = job.rows;
  const job_operand operands[] = {
      {&rp_job::input, rows.length, copy_direction::to_contiguous},
      {&rp_job::carried, rows.length, copy_direction::to_contiguous},
      {&rp_job::values, output_length, copy_direction::from_contiguous},
      {&rp_job::indices, output_length, copy_direction::from_contiguous}};
  const auto is_worth_copying = [&](const job_operand &operand) {
    // Only the chosen elements of a carried input are read.
    if (operand.member == &rp_job::carried &&
        output_length * RP_MOST_COPIED_ELEMENTS_PER_READ < rows.length)
      return false;
    const bool is_input = operand.member == &rp_job::input;
    const rp_operand &array = job.*operand.member;
    return rp_is_interleaved(&rows, &array) && !(is_input && is_nearly_contiguous(array)) &&
           rows.count * (is_input ? rows.length : output_length) >= RP_FEWEST_COPIED_ELEMENTS;
  };
  int64_t batch_rows = RP_MOST_COPIED_ELEMENTS / std::max(rows.length, output_length);
  if (batch_rows < 2 || std::none_of(operands, std::end(operands), is_worth_copying))
    return run(job, scratch);
  if (batch_rows > RP_COPIED_ROW_MULTIPLE) {
    // Batches that are about equal, and do not share sectors.
    batch_rows -= batch_rows % RP_COPIED_ROW_MULTIPLE;
    const int64_t even = ceil_div(rows.count, ceil_div(rows.count, batch_rows));
    batch_rows = ceil_div(even, RP_COPIED_ROW_MULTIPLE) * RP_COPIED_ROW_MULTIPLE;
  }
  batch_rows = std::min(batch_rows, rows.count);

  rp_job batch = job;
  batch.rows.outer_dims = 1;
  const auto is_copied = [&](const job_operand &operand) {
    return (job.*operand.member).bytes && (rows.outer_dims > 1 || is_worth_copying(operand));
  };
  for (const job_operand &operand : operands) {
    if (!is_copied(operand)) continue;
    const bool holds_positions = operand.member == &rp_job::indices && !job.carried.bytes;
    const int64_t bytes = holds_positions ? sizeof(uint32_t) : (job.*operand.member).bytes;
    batch.*operand.member = {
        rp_arena_take(scratch, batch_rows * operand.length, bytes), bytes, 1, {operand.length}};
  }

  const rp_arena rest = *scratch;
  for (int64_t first_row = 0; first_row < rows.count; first_row += batch_rows) {
    batch.rows.count = batch.rows.outer_shape[0] = std::min(batch_rows, rows.count - first_row);
    const auto copy_all = [&](copy_direction direction) {
      for (const job_operand &operand : operands) {
        if (is_copied(operand) && operand.direction == direction)
          copy_rows(queue, rows, job.*operand.member, first_row, batch.rows.count, operand.length,
                    batch.*operand.member, direction);
      }
    };
    for (const job_operand &operand : operands) {
      const rp_operand &whole = job.*operand.member;
      if (whole.data && !is_copied(operand))
        (batch.*operand.member).data =
            static_cast<char *>(whole.data) + first_row * whole.outer_strides[0] * whole.bytes;
    }
    copy_all(copy_direction::to_contiguous);
    rp_arena turn = rest;
    run(batch, &turn);
    scratch->used = std::max(scratch->used, turn.used);
    copy_all(copy_direction::from_contiguous);
  }
}

}  // namespace rp
