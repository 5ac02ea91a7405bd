/* The terminal that a table is written to, and --top's hold on it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* All zeros is no terminal: a pipe or a file. */
struct screen {
	size_t columns, lines;
	bool has_colour;
};

/* Standard output as it is now. */
struct screen screen_measure(void);

/* Set when the window has changed or has come back, for the caller to clear. */
extern volatile sig_atomic_t takeover_needs_redraw;

/* Changes no terminal mode, and gives the screen back on any signal from the keyboard. */
void takeover_begin(void);
/* Safe in a signal handler, and without a begin. */
void takeover_end(void);
