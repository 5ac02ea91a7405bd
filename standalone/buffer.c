#include "buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool buffer_grow(struct buffer *buffer, size_t more)
{
	size_t room = (buffer->length + more) * 2 + 256;
	char *bytes = buffer->failed ? NULL : realloc(buffer->bytes, room);

	if (!bytes) {
		buffer->failed = true;
		return false;
	}
	buffer->bytes = bytes;
	buffer->room = room;
	return true;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

void put_u64(struct buffer *buffer, uint64_t value)
{
	if (buffer_reserve(buffer, NUMBER_SIZE))
		buffer->length += text_put_u64(buffer->bytes + buffer->length, value);
}

void put_real(struct buffer *buffer, double value)
{
	if (buffer_reserve(buffer, NUMBER_SIZE))
		buffer->length += text_put_real(buffer->bytes + buffer->length, value);
}

void put_seconds(struct buffer *buffer, uint64_t ns)
{
	char fraction[NUMBER_SIZE];

	text_put_u64(fraction, 1000 + ns % SECOND_NS / MS_NS);
	fraction[0] = '.';
	put_u64(buffer, ns / SECOND_NS);
	put(buffer, fraction);
}

const char *format_into(char *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text, MESSAGE_SIZE, format, args);
	va_end(args);
	return text;
}

void put_spaces(struct buffer *buffer, size_t count)
{
	while (count--)
		put_char(buffer, ' ');
}

const char *local_time(char text[LOCAL_TIME_SIZE], uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / SECOND_NS);
	struct tm local;

	if (!localtime_r(&seconds, &local) ||
	    !strftime(text, LOCAL_TIME_SIZE, "%Y-%m-%d %H:%M:%S", &local))
		text[0] = '\0';
	return text;
}
