/* Whether strided arrays share a byte.
 *
 * Comparing address ranges would refuse the two fields of an array of structs. The exact question
 * is whether some sum of steps, each taken a bounded number of times, equals a given distance. That
 * is a knapsack problem, but for the layouts that slicing produces, the search ends at once. */
#include "common/array/array.h"
#include "common/runtime/error.h"

enum { MAX_TERMS = 2 * (ROWPART_MAX_DIMS + 1), SEARCH_BUDGET = 1 << 16 };

typedef enum verdict { APART, OVERLAPPING, UNDECIDED } verdict;

/* Any multiple of `step`, from 0 to `times` of it. */
typedef struct term {
  int64_t step, times;
} term;

/* The longest step first. */
typedef struct sum {
  term terms[MAX_TERMS];
  int count;
  int64_t reach; /* its greatest value */
} sum;

static void add_term(sum *to, int64_t step, int64_t times) {
  if (step == 0 || times == 0) return;
  to->reach += step * times;
  int at = 0;
  while (at < to->count && to->terms[at].step > step) ++at;
  if (at == to->count || to->terms[at].step != step) {
    memmove(to->terms + at + 1, to->terms + at, (to->count++ - at) * sizeof(term));
    to->terms[at] = (term){step, 0};
  }
  to->terms[at].times += times;
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }

/* The long steps only land on multiples of their gcd, and the short ones must cover the rest. */
static bool falls_in_a_gap(const term *terms, int count, int64_t reach, int64_t target) {
  int64_t divisor = 0;
  for (int i = 0; i < count; ++i) {
    divisor = gcd(terms[i].step, divisor);
    reach -= terms[i].step * terms[i].times;
    if (target % divisor > reach) return true;
  }
  return false;
}

static verdict search(const term *terms, int count, int64_t reach, int64_t target, int *budget) {
  if (target < 0 || target > reach || falls_in_a_gap(terms, count, reach, target)) return APART;
  if (count <= 1) return OVERLAPPING;
  const int64_t step = terms->step, others_reach = reach - step * terms->times;
  int64_t times = target / step < terms->times ? target / step : terms->times;
  for (; times >= 0 && target - step * times <= others_reach; --times) {
    if (--*budget < 0) return UNDECIDED;
    const verdict found = search(terms + 1, count - 1, others_reach, target - step * times, budget);
    if (found != APART) return found;
  }
  return APART;
}

static verdict can_equal(const sum *steps, int64_t target) {
  int budget = SEARCH_BUDGET;
  return search(steps->terms, steps->count, steps->reach, target, &budget);
}

static bool names_bytes(const rowpart_array *array) {
  if (!array) return false;
  for (int dim = 0; dim < array->dims; ++dim) {
    if (array->shape[dim] == 0) return false;
  }
  return true;
}

static int64_t step_of(const rowpart_array *array, int dim) {
  if (array->shape[dim] == 1) return 0;
  return array->strides[dim] < 0 ? -array->strides[dim] : array->strides[dim];
}

/* Adds the steps that lead from the array's lowest byte to all its others, and returns that byte's
 * address. */
static uint64_t add_array(sum *to, const rowpart_array *array) {
  const int64_t bytes = (int64_t)rowpart_type_bytes(array->type);
  uint64_t lowest = (uintptr_t)array->data;
  add_term(to, 1, bytes - 1);
  for (int dim = 0; dim < array->dims; ++dim) {
    const int64_t step = step_of(array, dim) * bytes, times = array->shape[dim] - 1;
    add_term(to, step, times);
    if (array->strides[dim] < 0) lowest -= step * times;
  }
  return lowest;
}

/* Can steps up from the lowest byte of `a` meet steps down from the highest byte of `b`? */
static verdict overlap(const rowpart_array *a, const rowpart_array *b) {
  sum steps = {.count = 0};
  uint64_t highest = add_array(&steps, b);
  highest += steps.reach;
  const uint64_t lowest = add_array(&steps, a);
  return can_equal(&steps, (int64_t)(highest - lowest));
}

/* Two indices of one element first differ in some dimension. Can at least one step forward there be
 * undone by the later dimensions, each of which may go either way? */
static verdict self_overlap(const rowpart_array *array) {
  sum later = {.count = 0};
  for (int dim = array->dims - 1; dim >= 0; --dim) {
    const int64_t step = step_of(array, dim), times = array->shape[dim] - 1;
    if (times == 0) continue;
    sum steps = later;
    add_term(&steps, step, times - 1);
    const verdict found = can_equal(&steps, later.reach / 2 - step);
    if (found != APART) return found;
    add_term(&later, step, 2 * times);
  }
  return APART;
}

static rowpart_status require_apart(rowpart_context *context, verdict found, const char *output,
                                    const char *other) {
  RP_REQUIRE(context, found != OVERLAPPING, ROWPART_ERROR_ARGUMENT, "%s overlaps %s", output,
             other);
  RP_REQUIRE(context, found != UNDECIDED, ROWPART_ERROR_ARGUMENT,
             "%s may overlap %s: the strides are too irregular to tell", output, other);
  return ROWPART_OK;
}

static rowpart_status check_against(rowpart_context *context, rp_argument output,
                                    const rp_argument *others, int count) {
  for (int i = 0; i < count; ++i) {
    if (!names_bytes(others[i].array)) continue;
    RP_TRY(require_apart(context, overlap(output.array, others[i].array), output.name,
                         others[i].name));
  }
  return ROWPART_OK;
}

rowpart_status rp_check_overlap(rowpart_context *context, const rp_argument *inputs,
                                int input_count, const rp_argument *outputs, int output_count) {
  for (int i = 0; i < output_count; ++i) {
    if (!names_bytes(outputs[i].array)) continue;
    RP_TRY(require_apart(context, self_overlap(outputs[i].array), outputs[i].name, "itself"));
    RP_TRY(check_against(context, outputs[i], inputs, input_count));
    RP_TRY(check_against(context, outputs[i], outputs, i));
  }
  return ROWPART_OK;
}
