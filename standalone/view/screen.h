/* The terminal that a table is written to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros is no terminal: a pipe or a file. */
struct screen {
	size_t columns, lines;
	bool has_colour;
};

/* Standard output as it is now. */
struct screen screen_measure(void);
