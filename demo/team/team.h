/* Forwards until demo/input includes the new path. */
#include "ranks/ranks.h"

#define seat process_info
#define my_seat this_process
#define team_sum sum_over_ranks
#define team_max max_over_ranks
#define reduce_over_team reduce_over_ranks
#define merge_over_team merge_over_ranks
