/*
 * Memory that is released all at once: a batch, a report. All zeros is an empty arena.
 *
 * A failed allocation sets .failed, so code that fills an arena may skip what it could not store
 * and leave the owner to discard the whole.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct arena {
	struct arena_chunk *chunks;
	size_t used_bytes;
	size_t expected_bytes;
	bool failed;
};

/* A fixed array that lives in an arena. vec_each() walks it. */
#define SLICE(type)                                                                                \
	struct {                                                                                   \
		__typeof__(type) *at;                                                              \
		size_t count;                                                                      \
	}

/* Gives @slice room for @room items and no content. False when memory is short. */
#define slice_reserve(arena, slice, room)                                                          \
	((slice)->count = 0,                                                                       \
	 ((slice)->at = arena_alloc(arena, (room) * sizeof(*(slice)->at))) != NULL)

/* Fills @slice with the items of a VEC, or with none when memory is short. */
#define slice_copy(arena, slice, vec)                                                              \
	((slice)->at = arena_copy(arena, (vec)->at, (vec)->count * sizeof(*(slice)->at)),          \
	 (slice)->count = (slice)->at ? (vec)->count : 0)

/* Not zeroed. NULL when memory is short. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* These two give "" when memory is short. */
const char *arena_text(struct arena *arena, const char *text);
/* One line for a log: cut to MESSAGE_SIZE, control characters replaced. */
__attribute__((format(printf, 2, 0))) const char *arena_message(struct arena *arena,
								const char *format, va_list args);
/* Empties the arena, keeping about as much room as it had in use. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
