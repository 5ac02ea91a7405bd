/* Compares the settings of like nodes, rail by rail. */
#pragma once

#include "clues.h"

void find_differences(struct clues *found);

/*
 * Notes that @node, or else its @port, has the value in @difference. The caller fills in the
 * setting, the two values and .with_usual; for a counter, its name too.
 */
void add_difference(struct clues *found, const struct node *node, const struct node_port *port,
		    struct difference difference);
