/* Where the text goes: reports to stdout or a file, everything else to stderr. */
#pragma once

#include <signal.h>

#include "buffer.h"
#include "snapshot.h"

/* Writes all lines, or stops at the end of one once *stop is set. Returns 0 or a negative errno. */
int output_write(int fd, const struct buffer *text, const volatile sig_atomic_t *stop);
/* Readers of @path see the old text or the new, never a part. Returns the same. */
int output_replace(const char *path, const struct buffer *text);
/* The same, but whatever is at @path is replaced, never written to. */
int output_replace_file(const char *path, const struct buffer *text);
/* One line on stderr, safe for a terminal. Returns false, for a caller that is giving up. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);
void tell_message(const struct note *message);
/* Each with its time. A single report shows its findings itself, so they are not told. */
void tell_events(const struct snapshot *snapshot, bool is_single);
