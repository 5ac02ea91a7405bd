/* Text being put together. When memory is short it sets .failed and takes no more. */
#pragma once

#include "snapshot.h"

/* All zeros is an empty one. The bytes have no NUL behind them. */
struct buffer {
	char *bytes;
	size_t length, room;
	bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t more);
void buffer_free(struct buffer *buffer);

static inline bool buffer_reserve(struct buffer *buffer, size_t more)
{
	return buffer->room - buffer->length > more || buffer_grow(buffer, more);
}

static inline void put_bytes(struct buffer *buffer, const char *bytes, size_t length)
{
	if (buffer_reserve(buffer, length)) {
		memcpy(buffer->bytes + buffer->length, bytes, length);
		buffer->length += length;
	}
}

static inline void put(struct buffer *buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text));
}

static inline void put_char(struct buffer *buffer, char c)
{
	put_bytes(buffer, &c, 1);
}

void put_u64(struct buffer *buffer, uint64_t value);
void put_real(struct buffer *buffer, double value);
/* Seconds with three decimals. */
void put_seconds(struct buffer *buffer, uint64_t ns);
void put_spaces(struct buffer *buffer, size_t count);

/* A text as printf() makes it, cut to MESSAGE_SIZE. It lasts as long as the caller's block. */
#define formatted(...) format_into((char[MESSAGE_SIZE]){ 0 }, __VA_ARGS__)
__attribute__((format(printf, 2, 3))) const char *format_into(char *text, const char *format, ...);

/* A time since the epoch as "2026-12-25 04:51:00", in the local zone. Returns @text. */
#define LOCAL_TIME_SIZE 32
const char *local_time(char text[LOCAL_TIME_SIZE], uint64_t time_ns);
