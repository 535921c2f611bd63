/* Forwards until demo/input includes the new path. */
#include "ranks/ranks.h"
