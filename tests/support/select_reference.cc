#include "support/select_reference.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace rowpart_test {
namespace {

// The first `count` positions of a stable sort.
Positions Best(const Row &row, int64_t count, bool descending) {
  if (!descending) return {row.ascending.begin(), row.ascending.begin() + count};
  Positions best;
  for (auto end = row.ascending.end(); int64_t(best.size()) < count;) {
    auto ties = end - 1;
    while (ties != row.ascending.begin() && row.levels[ties[-1]] == row.levels[*ties]) --ties;
    best.insert(best.end(), ties, end);
    end = ties;
  }
  best.resize(count);
  return best;
}

Positions AtRanks(const Row &row, const std::vector<int64_t> &ranks) {
  Positions found;
  found.reserve(ranks.size());
  for (const int64_t rank : ranks)
    found.push_back(row.ascending[rank < 0 ? rank + row.length() : rank]);
  return found;
}

Positions Grouped(const Row &row, const std::vector<int64_t> &ranks) {
  if (row.length() == 0) return {};
  std::vector<int32_t> pivots;
  for (const int64_t position : AtRanks(row, ranks)) pivots.push_back(row.levels[position]);
  std::sort(pivots.begin(), pivots.end());

  std::vector<Positions> groups(2 * pivots.size() + 1);
  for (int64_t position = 0; position < row.length(); ++position) {
    const auto next = std::lower_bound(pivots.begin(), pivots.end(), row.levels[position]);
    const bool is_pivot = next != pivots.end() && *next == row.levels[position];
    groups[2 * (next - pivots.begin()) + is_pivot].push_back(position);
  }
  Positions all;
  for (const Positions &group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace

Request AnyRequest(Operation operation, int64_t length, Random &random) {
  const auto one_in = [&](int n) { return random() % n == 0; };
  Request request{operation};
  if (operation == Operation::kTopk || operation == Operation::kSort) {
    request.descending = one_in(2);
    request.carried = one_in(3);
  } else {
    request.ranks.resize(AnySize(random, one_in(4) ? 600 : 5));
    for (int64_t &rank : request.ranks) {
      rank = one_in(2) ? Between(random, 0, length - 1) : AnySize(random, length) - 1;
      if (one_in(2)) rank = -1 - rank;
    }
  }
  if (operation == Operation::kTopk) {
    request.k = one_in(8) ? length + 1 - AnySize(random, length) : AnySize(random, length);
    request.sorted = !one_in(3);
  }
  request.indices = one_in(2) ? ROWPART_I32 : ROWPART_I64;
  if (operation == Operation::kSort && request.carried)
    request.indices = NthType(Between(random, 0, kTypeCount - 1));
  request.values = !one_in(4);
  if (request.values && !request.carried && one_in(3)) request.indices.reset();
  return request;
}

std::string Describe(const Request &request) {
  const std::string ranks =
      std::to_string(request.ranks.size()) + " ranks " + testing::PrintToString(request.ranks);
  std::string text;
  switch (request.operation) {
    case Operation::kTopk:
      text = (request.descending ? "largest " : "smallest ") + std::to_string(request.k) +
             (request.sorted ? ", sorted" : ", unsorted");
      break;
    case Operation::kKthValue: text = "k-th value at " + ranks; break;
    case Operation::kPartition: text = "partition at " + ranks; break;
    case Operation::kSort: text = request.descending ? "descending sort" : "ascending sort"; break;
  }
  return text + (request.values ? "" : ", no values") + (request.indices ? "" : ", no indices") +
         (request.carried ? ", carried" : "");
}

Positions Answer(const Request &request, const Row &row) {
  switch (request.operation) {
    case Operation::kKthValue: return AtRanks(row, request.ranks);
    case Operation::kPartition: return Grouped(row, request.ranks);
    case Operation::kSort: return Best(row, row.length(), request.descending);
    case Operation::kTopk: break;
  }
  Positions best = Best(row, std::min(request.k, row.length()), request.descending);
  if (!request.sorted) std::sort(best.begin(), best.end());
  best.resize(request.k, -1);
  return best;
}

}  // namespace rowpart_test
