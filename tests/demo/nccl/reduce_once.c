/* Opens the NCCL reducer and uses it once. With the fake NCCL, that needs no GPU. */
#include "ranks/nccl_reducer.h"
#include "support/say.h"

static void report(int code, const failure *why) { say("%d: %s", code, why->message); }

int main(void) {
  failure why;
  int code = !join_ranks(&why);
  reducer all_reduce;
  if (code == 0 && open_nccl_reducer(0, &all_reduce, &why)) {
    int64_t value = 1;
    code = all_reduce.reduce(all_reduce.state, &value, 1, ROWPART_REDUCE_SUM, NULL);
    close_reducer(&all_reduce);
    say("reduced through NCCL");
  } else if (code == 0) {
    say("%" PRId64 " ranks go on without it: %s", sum_over_ranks(1), why.message);
  }
  leave_ranks(code, report, &why);
  return code;
}
