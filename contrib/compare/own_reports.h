/* What each node says of itself: its findings, and whether it could tell. */
#pragma once

#include "clues.h"

void take_own_reports(struct clues *found, const struct node_list *nodes);
