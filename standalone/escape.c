#include "escape.h"

#include <stdio.h>

size_t text_utf8(const char *text, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80) {
		*code_point = bytes[0];
		return 1;
	}
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
	uint32_t value = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3fU);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return length;
}

#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */

/* Characters that end a line somewhere, steer a terminal, or turn the text around. */
static bool is_control(uint32_t c)
{
	return c < ' ' || (c >= 0x7f && c <= 0x9f) || (c >= 0x200b && c <= 0x200f) ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void put_json_string(struct buffer *buffer, const char *text)
{
	put_char(buffer, '"');
	while (*text) {
		const char *plain = text;
		char escape[8];
		uint32_t c;

		while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
			text++;
		put_bytes(buffer, plain, (size_t)(text - plain));
		if (!*text)
			break;

		size_t length = text_utf8(text, &c);

		if (!length) {
			put(buffer, REPLACEMENT);
		} else if (c == '"' || c == '\\') {
			put_bytes(buffer, (char[]){ '\\', *text }, 2);
		} else if (is_control(c)) {
			snprintf(escape, sizeof(escape), "\\u%04x", (unsigned)(uint16_t)c);
			put(buffer, escape);
		} else {
			put_bytes(buffer, text, length);
		}
		text += length ? length : 1;
	}
	put_char(buffer, '"');
}

/* @escaped get a backslash before them; @impossible cannot be written at all. */
static void put_series_name(struct buffer *buffer, const char *name, bool is_key,
			    const char *escaped, const char *impossible)
{
	bool needs_hash = !*name || (is_key && ident_looks_hashed(name));
	char hash[IDENT_HASH_SIZE];

	for (const char *at = name; *at;) {
		uint32_t c;
		size_t length = text_utf8(at, &c);

		if (length && strchr(escaped, *at)) {
			put_char(buffer, '\\');
			put_bytes(buffer, *at == '\n' ? "n" : at, 1);
		} else if (!length || is_control(c) || strchr(impossible, *at)) {
			put_char(buffer, '_');
			needs_hash = true;
		} else {
			put_bytes(buffer, at, length);
		}
		at += length ? length : 1;
	}
	if (needs_hash) {
		ident_hash(hash, name);
		put(buffer, hash);
	}
}

void put_influx_tag(struct buffer *buffer, const char *text, bool is_key)
{
	/* A backslash is literal there, except that it swallows a separator behind it. */
	put_series_name(buffer, text, is_key, " ,=", "\\");
}

void put_prometheus_value(struct buffer *buffer, const char *text, bool is_key)
{
	put_series_name(buffer, text, is_key, "\\\"\n", "");
}

/* Without the locale's tables, taking all of East Asia and the emoji as wide is near enough. */
static size_t columns_of(uint32_t c)
{
	return (c >= 0x1100 && c <= 0x115f) || c >= 0x2e80 ? 2 : 1;
}

static size_t put_columns(struct buffer *buffer, const char *text, size_t most_columns)
{
	size_t columns = 0;

	while (*text) {
		uint32_t c;
		size_t length = text_utf8(text, &c);
		bool is_shown = length && !is_control(c);
		size_t width = is_shown ? columns_of(c) : 1;

		if (columns + width > most_columns)
			break;
		if (buffer)
			put_bytes(buffer, is_shown ? text : "?", is_shown ? length : 1);
		columns += width;
		text += length ? length : 1;
	}
	return columns;
}

size_t put_printable(struct buffer *buffer, const char *text, size_t most_columns)
{
	if (!most_columns || put_columns(NULL, text, SIZE_MAX) <= most_columns)
		return put_columns(buffer, text, most_columns);

	size_t columns = put_columns(buffer, text, most_columns - 1);

	if (buffer)
		put_char(buffer, '+');
	return columns + 1;
}
