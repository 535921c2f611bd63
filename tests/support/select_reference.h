// A select or a sort as a value, and the plain serial answer to it.
#pragma once

#include <optional>

#include "rowpart/select.h"
#include "support/rows.h"

namespace rowpart_test {

enum class Operation { kTopk, kKthValue, kPartition, kSort };

struct Request {
  Operation operation;
  int64_t k = 0;
  std::vector<int64_t> ranks = {};
  bool descending = false;
  bool sorted = true;
  bool values = true;
  std::optional<rowpart_type> indices = ROWPART_I64;
  bool carried = false;  // for a sort, a payload of the type `indices`
};

inline Request Largest(int64_t k, bool sorted = true) {
  return {Operation::kTopk, k, {}, true, sorted};
}
inline Request Smallest(int64_t k, bool sorted = true) {
  return {Operation::kTopk, k, {}, false, sorted};
}
inline Request KthValue(std::vector<int64_t> ranks) {
  return {Operation::kKthValue, 0, std::move(ranks)};
}
inline Request Partition(std::vector<int64_t> ranks) {
  return {Operation::kPartition, 0, std::move(ranks)};
}
inline Request Sort(bool descending = false) { return {Operation::kSort, 0, {}, descending}; }

// Any request of this operation that suits rows of this length.
Request AnyRequest(Operation operation, int64_t length, Random &random);

std::string Describe(const Request &request);

// The position that belongs in each output slot; -1 for padding.
Positions Answer(const Request &request, const Row &row);

}  // namespace rowpart_test
