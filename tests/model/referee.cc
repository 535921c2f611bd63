#include "model/referee.h"

#include <algorithm>

#include "support/backend.h"

namespace rowpart_test {
namespace {

constexpr int kFlawOneIn = 16;
constexpr size_t kCallsShown = 20;

}  // namespace

Referee::Referee(Context &tested, const Backend &backend, uint64_t seed, int starve_one_in)
    : random(seed),
      tested_(tested),
      observer_(std::make_unique<Context>(backend)),
      starve_one_in_(starve_one_in),
      first_blocks_(tested.live_blocks()) {
  Must(observer(), rowpart_context_set_stream(observer(), rowpart_context_stream(tested)));
}

Referee::~Referee() = default;

rowpart_context *Referee::context() const { return tested_; }
rowpart_context *Referee::observer() const { return *observer_; }
int Referee::allocations() const { return tested_.allocations(); }

int64_t Referee::Between(int64_t lowest, int64_t highest) {
  return lowest + int64_t(random() % uint64_t(highest - lowest + 1));
}

int64_t Referee::Size() { return Between(1, OneIn(24) ? 20000 : OneIn(4) ? 8 : 300); }

void Referee::Refuses(rowpart_status status, const std::string &words) {
  refusal_ = {status, words};
}

void Referee::Finds(rowpart_status status, const std::string &words) {
  if (!fault_) fault_ = {status, words};
}

bool Referee::Spoils(rowpart_status status, const std::string &words) {
  if (refusal_ || !OneIn(kFlawOneIn)) return false;
  Refuses(status, words);
  return true;
}

bool Referee::Corrupts(rowpart_status status, const std::string &words) {
  if (fault_ || !OneIn(kFlawOneIn)) return false;
  Finds(status, words);
  return true;
}

int64_t Referee::Ranged(const std::string &name, int64_t value, int64_t lowest, int64_t highest) {
  if (!Spoils(ROWPART_ERROR_RANGE, "")) return value;
  const bool is_high = highest < INT64_MAX && OneIn(2);
  value = is_high ? AnyOf({highest + 1, INT64_MAX}) : AnyOf({lowest - 1, INT64_MIN});
  Refuses(ROWPART_ERROR_RANGE, name + " is " + std::to_string(value));
  return value;
}

std::pair<Outcome, Referee::Error> Referee::Predict(Latch latch) {
  const Error none{ROWPART_OK, ""};
  const auto refusal = std::exchange(refusal_, {}), fault = std::exchange(fault_, {});
  if (refusal) return {kRefused, *refusal};
  if (latch == Latch::kIgnores) return {kDone, none};
  const Outcome outcome = latched_ ? kSkipped : fault ? kLatched : kDone;
  if (!latched_) latched_ = fault;
  if (latch == Latch::kHeeds || !latched_) return {outcome, none};
  return {kReported, std::exchange(latched_, {}).value_or(none)};
}

rowpart_status Referee::Starve(const std::string &name,
                               const std::function<rowpart_status()> &call) {
  for (int nth = 0;; ++nth) {
    const int before = allocations();
    tested_.FailAllocation(nth);
    const rowpart_status status = call();
    tested_.FailAllocation(-1);
    if (allocations() <= before + nth) return status;
    last_calls_.back() += ", after allocation " + std::to_string(nth) + " failed";
    outcomes_[name] |= kStarved;
    RequireStatus(status, {ROWPART_ERROR_MEMORY, "cannot allocate"});
    Look();
  }
}

Outcome Referee::Call(const std::string &name, Latch latch,
                      const std::function<rowpart_status()> &call,
                      const std::function<void()> &effect, int effective) {
  const std::string flaw = refusal_ ? refusal_->words : fault_ ? fault_->words : "";
  if (last_calls_.size() == kCallsShown) last_calls_.pop_front();
  last_calls_.push_back(std::to_string(calls_++) + " " + name +
                        (latched_ ? ", while latched" : "") +
                        (flaw.empty() ? "" : ", with the fault \"" + flaw + "\""));

  const int before = allocations();
  const rowpart_status status = OneIn(starve_one_in_) ? Starve(name, call) : call();
  const auto [outcome, error] = Predict(latch);
  RequireStatus(status, error);
  const bool may_allocate = outcome != kRefused || error.status == ROWPART_ERROR_MEMORY;
  Require(may_allocate || allocations() == before, "the count of allocations");
  outcomes_[name] |= outcome;
  if (effect && outcome & effective) effect();
  Look();
  return outcome;
}

void Referee::RequireStatus(rowpart_status status, const Error &expected) {
  const std::string message = tested_.error();
  if (status != expected.status || message.find(expected.words) == std::string::npos) {
    throw std::runtime_error(std::string("wanted ") + rowpart_status_name(expected.status) +
                             " with \"" + expected.words + "\", got " +
                             rowpart_status_name(status) + ": " + message);
  }
  Require(status != ROWPART_OK || message == message_, "the message after a success");
  message_ = message;
}

void Referee::Look() const {
  for (const auto *check : watches_) (*check)();
}

void Referee::Require(bool holds, const char *what) {
  if (!holds) throw std::runtime_error(std::string("not as in the model: ") + what);
}

void Referee::Require(const testing::AssertionResult &result) { Require(result, result.message()); }

// A call of many steps may latch its fault, and only then run out of memory.
void Referee::RequireLatch(bool is_raised) const {
  Require(is_raised == is_latched() || (is_raised && fault_), "the latch");
}

// A context frees all device memory at its end, which would hide a handle's leak.
void Referee::RequireNoLeak() {
  constexpr size_t kBlocksOfScratch = 2;  // itself, and the context's note of it
  Must(context(), rowpart_reserve_scratch(context(), 1));
  Require(tested_.live_blocks() == first_blocks_ + kBlocksOfScratch, "the blocks still allocated");
}

std::string Referee::LastCalls() const {
  std::string lines;
  for (const std::string &call : last_calls_) lines += "  " + call + "\n";
  return lines;
}

Watch::Watch(Referee &referee, std::function<void()> check)
    : referee_(referee), check_(std::move(check)) {
  referee_.watches_.push_back(&check_);
}

Watch::~Watch() {
  auto &watches = referee_.watches_;
  watches.erase(std::find(watches.begin(), watches.end(), &check_));
}

}  // namespace rowpart_test
