/* Forwards until tests/fuzz includes the new path. */
#include "kernels/sampling.h"
