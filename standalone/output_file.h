/* The files of -o and --since. No symbolic link is followed, except to one of our own streams. */
#pragma once

#include <sys/types.h>

#include "buffer.h"

/* If @path is a link such as /dev/stderr or /dev/fd/63, makes that stream standard output. */
bool output_adopt_stream(const char *path);
/* The mode for a new report: as private as /proc is, if it has command lines. */
mode_t output_mode(bool has_command_lines);

/*
 * Readers of @path see the old text or the new, never a part; a device or a FIFO is written to. The
 * old file hands on its owner and its mode, and a new one gets @mode less the umask. Returns 0 or a
 * negative errno.
 */
int output_replace(const char *path, mode_t mode, const struct buffer *text);
/* Empties or creates the file, for a trace. Returns its descriptor or a negative errno. */
int output_open(const char *path, mode_t mode);
