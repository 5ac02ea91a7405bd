/*
 * Finds the nodes that gave up or lost packets in their period. One node's bad rail does that to
 * the same rail of all its peers, so it is never evidence against the node that counted it.
 * The report's own word is not taken, since release 0.2.0 gives it for one stray packet.
 */
#pragma once

#include "clues.h"

void find_victims(struct clues *found, const struct node_list *nodes);
