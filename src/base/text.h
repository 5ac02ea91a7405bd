/* Reading and writing text, the same under every locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Holds any number that text_put_u64() or text_put_real() writes. */
#define NUMBER_SIZE 32

/* Each text_take_*() moves *cursor past what it read, or returns false and changes nothing. */
bool text_take(const char **cursor, const char *word);
bool text_take_u64(const char **cursor, uint64_t *out);
bool text_take_i64(const char **cursor, int64_t *out);
/* A number such as "2.5", times @unit; what lies below one is dropped. */
bool text_take_decimal(const char **cursor, uint64_t unit, uint64_t *out);
void text_skip_blanks(const char **cursor);

/* A whole string that is one number, with at most a line end behind it. */
bool text_to_u64(const char *text, uint64_t *out);
/* What follows @key and any blanks, on the first complete line that starts with it; or NULL. */
const char *text_find_field(const char *text, const char *key);
/* The number there, in bytes, in a line such as "VmPin:  4096 kB". */
bool text_find_kib(const char *text, const char *key, uint64_t *bytes);

/*
 * These return the length, and add a NUL. Reals must be finite. They get up to six decimals, and
 * below 0.0001 an exponent too.
 */
size_t text_put_u64(char *out, uint64_t value);
size_t text_put_real(char *out, double value);

/* Ends the text where its first line does. */
static inline void text_cut_line(char *text)
{
	while (*text && *text != '\n' && *text != '\r')
		text++;
	*text = '\0';
}

/*
 * Adds @text to the string in @out, behind @separator unless that string is empty. It may be cut.
 */
void text_append(char *out, size_t size, const char *separator, const char *text);
/* Copies at most @size - 1 bytes and a NUL. Returns false if the text was cut. */
bool text_copy(char *out, size_t size, const char *text);
