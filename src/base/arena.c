#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

#define SMALLEST_CHUNK_BYTES 960

struct arena_chunk {
	struct arena_chunk *next;
	size_t size, used;
	alignas(8) char bytes[];
};

static struct arena_chunk *add_chunk(struct arena *arena, size_t needed)
{
	size_t size = arena->chunks ? arena->used_bytes / 2 : arena->expected_bytes;

	if (size < needed)
		size = needed;
	size += SMALLEST_CHUNK_BYTES;

	struct arena_chunk *chunk = malloc(sizeof(*chunk) + size);

	if (!chunk) {
		arena->failed = true;
		return NULL;
	}
	*chunk = (struct arena_chunk){ .next = arena->chunks, .size = size };
	arena->chunks = chunk;
	return chunk;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = arena->chunks;

	size = (size + 7) & ~(size_t)7;
	if (!chunk || chunk->size - chunk->used < size)
		chunk = add_chunk(arena, size);
	if (!chunk)
		return NULL;
	chunk->used += size;
	arena->used_bytes += size;
	return chunk->bytes + chunk->used - size;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

void *arena_grow(struct arena *arena, void *items, size_t *room, size_t more, size_t item_size)
{
	size_t wanted = 2 * *room + (more < 4 ? 4 : more);
	void *grown = arena_alloc(arena, wanted * item_size);

	if (!grown)
		return items;
	if (*room)
		memcpy(grown, items, *room * item_size);
	*room = wanted;
	return grown;
}

const char *arena_text(struct arena *arena, const char *text)
{
	const char *copy = *text ? arena_copy(arena, text, strlen(text) + 1) : NULL;

	return copy ? copy : "";
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	for (char *at = text; *at; at++)
		if ((unsigned char)*at < ' ' || *at == 0x7f)
			*at = '?';
	return arena_text(arena, text);
}

void arena_reset(struct arena *arena)
{
	size_t used = arena->used_bytes;

	arena_free(arena);
	arena->expected_bytes = used + used / 8;
}

void arena_free(struct arena *arena)
{
	/* The arena may lie in one of its own chunks, so it is not touched once they are gone. */
	struct arena_chunk *chunk = arena->chunks;

	*arena = (struct arena){ 0 };
	while (chunk) {
		struct arena_chunk *next = chunk->next;

		free(chunk);
		chunk = next;
	}
}
