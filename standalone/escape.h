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
 * Where these two must change a text, they add its hash, so that two names never become one. So
 * does a key that seems to end in a hash; a label such as "MT_0000000838" stays as it is.
 */
void put_influx_tag(struct buffer *buffer, const char *text, bool is_key);
void put_prometheus_value(struct buffer *buffer, const char *text, bool is_key);

/*
 * For a terminal. Cuts the text to @most_columns with a "+", and returns the columns taken.
 * With a NULL @buffer it only measures.
 */
size_t put_printable(struct buffer *buffer, const char *text, size_t most_columns);
