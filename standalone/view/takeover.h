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
/* Then prints the messages that it held back. Safe in a signal handler, and without a begin. */
void takeover_end(void);

/* Remembers a line for stderr. Returns true if that must wait, because it would spoil the screen.
 */
bool takeover_hold_message(const char *line, size_t length);
/* Without its line end. NULL before the first. */
const char *takeover_last_message(void);
