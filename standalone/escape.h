/*
 * A process can name itself anything. These write any bytes as valid UTF-8 that stays text in the
 * format, and never ends a line.
 */
#pragma once

#include "buffer.h"

/* The length of the UTF-8 character at @text, or 0 if there is no valid one. */
size_t text_utf8(const char *text, uint32_t *code_point);

/* With its quotes. */
void put_json_string(struct buffer *buffer, const char *text);

/*
 * Where these two must change a text to write it, they add a hash of the original: the value names
 * a series, and two names must not become one.
 */
void put_influx_tag(struct buffer *buffer, const char *text);
void put_prometheus_value(struct buffer *buffer, const char *text);

/*
 * For a terminal. Cuts the text to @most_columns with a "+", and returns the columns taken.
 * With a NULL @buffer it only measures.
 */
size_t put_printable(struct buffer *buffer, const char *text, size_t most_columns);
