/*
 * Memory that is released all at once: a batch, a snapshot. All zeros is an empty arena.
 *
 * A failed allocation sets .failed, so code that fills an arena may skip what it could not store
 * and leave the owner to discard the whole.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/vec.h"

struct arena {
	struct arena_chunk *chunks;
	size_t used_bytes;
	size_t expected_bytes;
	bool failed;
};

/* Makes sure that a VEC which lives in @arena has room for @more items. False if it has not. */
#define arena_reserve(arena, vec, more)                                                            \
	((vec)->count + (more) <= (vec)->room ||                                                   \
	 ((vec)->at = arena_grow(arena, (vec)->at, &(vec)->room, more, vec_item_size(vec)),        \
	  (vec)->count + (more) <= (vec)->room))

/* Appends a value to such a VEC. Adding may move the items. */
#define arena_add(arena, vec, ...)                                                                 \
	(arena_reserve(arena, vec, 1)                                                              \
		 ? (void)((vec)->at[(vec)->count] = (__VA_ARGS__), (vec)->count++)                 \
		 : (void)0)

/* Fills such a VEC, which must be empty, with the items of any other. */
#define arena_copy_items(arena, vec, from)                                                         \
	((vec)->at = arena_copy(arena, (from)->at, (from)->count * vec_item_size(vec)),            \
	 (vec)->count = (vec)->room = (vec)->at ? (from)->count : 0)

/* As vec_grow(), with room for at least @more further items. */
void *arena_grow(struct arena *arena, void *items, size_t *room, size_t more, size_t item_size);
/* Not zeroed. NULL when memory is short. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* The two that return text give "" when memory is short. */
const char *arena_text(struct arena *arena, const char *text);
/* One line for a log: cut to MESSAGE_SIZE, control characters replaced. */
__attribute__((format(printf, 2, 3))) const char *arena_printf(struct arena *arena,
							       const char *format, ...);
/* Empties the arena. Its next chunk will hold as much as it had in use. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
