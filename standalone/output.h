/* Writing reports, and the messages that go to stderr. */
#pragma once

#include <signal.h>

#include "buffer.h"

/* Writes all lines, or stops at the end of one once *stop is set. Returns 0 or a negative errno. */
int output_write(int fd, const struct buffer *text, const volatile sig_atomic_t *stop);
/* One line on stderr, safe for a terminal. Returns false, for a caller that is giving up. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);
/* The latest complaint's text, as it was given; "" before the first. */
const char *last_complaint(void);
/* Makes complaints wait, or writes those that have. Safe in a signal handler. */
void hold_complaints(bool should_hold);
/* A NULL @path is stdout. A reader that has left is no failure: then it returns true. */
bool complain_of_write(const char *path, int err);
/* Logs only the first poll that is lost. */
void tell_of_lost_poll(void);
void tell_message(const struct note *message);
/* Logs the events, with their time. A single report shows its findings, so those are left out. */
void tell_events(const struct snapshot *snapshot, bool is_single);
