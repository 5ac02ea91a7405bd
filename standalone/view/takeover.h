/*
 * --top's hold on the terminal. It draws on the alternate screen and changes no terminal mode, and
 * gives the screen back on any signal that ends or stops the process from the keyboard.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Set when the window has changed or has come back, for the caller to clear. */
extern volatile sig_atomic_t takeover_needs_redraw;

void takeover_begin(void);
/* Safe in a signal handler, and without a begin. */
void takeover_end(void);
