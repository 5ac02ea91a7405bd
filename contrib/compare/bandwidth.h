/* Finds the nodes that have fewer or slower ports than the others of their kind. */
#pragma once

#include "clues.h"

/* Where no majority makes a node the odd one, it adds a difference instead of a suspect. */
void find_less_bandwidth(struct clues *found);
