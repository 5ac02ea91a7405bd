#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool text_take(const char **cursor, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(*cursor, word, length) != 0)
		return false;
	*cursor += length;
	return true;
}

bool text_take_u64(const char **cursor, uint64_t *out)
{
	const char *at = *cursor;
	uint64_t value = 0;

	if (!isdigit((unsigned char)*at))
		return false;
	for (; isdigit((unsigned char)*at); at++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *at - '0', &value))
			return false;
	*cursor = at;
	*out = value;
	return true;
}

bool text_take_i64(const char **cursor, int64_t *out)
{
	const char *at = *cursor;
	bool negative = text_take(&at, "-");
	uint64_t magnitude;

	if (!text_take_u64(&at, &magnitude) || magnitude > INT64_MAX)
		return false;
	*cursor = at;
	*out = negative ? -(int64_t)magnitude : (int64_t)magnitude;
	return true;
}

bool text_take_decimal(const char **cursor, uint64_t unit, uint64_t *out)
{
	const char *at = *cursor;
	uint64_t value = 0;

	if (!text_take_u64(&at, &value) && !(at[0] == '.' && isdigit((unsigned char)at[1])))
		return false;
	if (__builtin_mul_overflow(value, unit, &value))
		return false;
	if (text_take(&at, ".")) {
		for (; isdigit((unsigned char)*at); at++) {
			unit /= 10;
			if (__builtin_add_overflow(value, unit * (uint64_t)(*at - '0'), &value))
				return false;
		}
	}
	*cursor = at;
	*out = value;
	return true;
}

void text_skip_blanks(const char **cursor)
{
	*cursor += strspn(*cursor, " \t");
}

bool text_to_u64(const char *text, uint64_t *out)
{
	uint64_t value;

	if (!text_take_u64(&text, &value))
		return false;
	text += *text == '\r';
	text += *text == '\n';
	if (*text)
		return false;
	*out = value;
	return true;
}

const char *text_find_field(const char *text, const char *key)
{
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		if (*text == *key && text_take(&text, key)) {
			text_skip_blanks(&text);
			return text;
		}
	}
	return NULL;
}

bool text_find_kib(const char *text, const char *key, uint64_t *bytes)
{
	const char *at = text_find_field(text, key);
	uint64_t kib;

	if (!at || !text_take_u64(&at, &kib) || kib > UINT64_MAX / 1024)
		return false;
	*bytes = kib * 1024;
	return true;
}

static const char digit_pairs[] = "0001020304050607080910111213141516171819"
				  "2021222324252627282930313233343536373839"
				  "4041424344454647484950515253545556575859"
				  "6061626364656667686970717273747576777879"
				  "8081828384858687888990919293949596979899";

size_t text_put_u64(char *out, uint64_t value)
{
	if (value < 10) {
		memcpy(out, (char[]){ (char)('0' + value), '\0' }, 2);
		return 1;
	}

	char digits[20];
	char *first = digits + sizeof(digits);

	/* Two digits for each division, since a busy port's totals have over a dozen. */
	for (; value >= 10; value /= 100)
		first = memcpy(first - 2, &digit_pairs[2 * (value % 100)], 2);
	if (value)
		*--first = (char)('0' + value);

	size_t length = (size_t)(digits + sizeof(digits) - first);

	memcpy(out, first, length);
	out[length] = '\0';
	return length;
}

static size_t put_decimals(char *out, double value)
{
	size_t length = 0;

	if (value < 0) {
		out[length++] = '-';
		value = -value;
	}

	uint64_t whole = value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
	uint32_t millionths = value < 0x1p53 ? (uint32_t)((value - (double)whole) * 1e6 + 0.5) : 0;

	length += text_put_u64(out + length, whole + millionths / 1000000);
	millionths %= 1000000;
	if (!millionths)
		return length;

	/* The leading 1 keeps the zeros behind it, and then makes way for the point. */
	char *point = out + length;

	length += text_put_u64(point, 1000000 + millionths);
	*point = '.';
	while (out[length - 1] == '0')
		out[--length] = '\0';
	return length;
}

size_t text_put_real(char *out, double value)
{
	unsigned exponent = 0;

	/* Most rates are those of error counters. */
	if (value == 0)
		return (size_t)(stpcpy(out, "0") - out);
	for (bool is_tiny = fabs(value) < 1e-4; is_tiny && fabs(value) < 0.9999995; exponent++)
		value *= 10;

	size_t length = put_decimals(out, value);

	if (!exponent)
		return length;
	length = (size_t)(stpcpy(out + length, "e-") - out);
	return length + text_put_u64(out + length, exponent);
}

void text_append(char *out, size_t size, const char *separator, const char *text)
{
	size_t length = strlen(out);

	snprintf(out + length, size - length, "%s%s", length ? separator : "", text);
}

bool text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memcpy(out, text, length);
	out[length] = '\0';
	return !text[length];
}
