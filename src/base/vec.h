/* Growing arrays. All zeros is an empty one. Adding may move the items. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX, for all */

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define NAMED_VEC(name, type)                                                                      \
	struct name {                                                                              \
		__typeof__(type) *at;                                                              \
		size_t count, room;                                                                \
	}
#define VEC(type) NAMED_VEC(, type)

#define vec_next_room(room) ((room) ? 2 * (room) : 4)

/* Returns @items with room for more, or unchanged, as *room then is, when memory is short. */
static inline void *vec_grow(void *items, size_t *room, size_t item_size)
{
	void *grown = realloc(items, vec_next_room(*room) * item_size);

	*room = grown ? vec_next_room(*room) : *room;
	return grown ? grown : items;
}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->at))
#define vec_has_room(vec) ((vec)->at && (vec)->count < (vec)->room)
#define vec_make_room(vec)                                                                         \
	((vec)->at = vec_grow((vec)->at, &(vec)->room, vec_item_size(vec)), vec_has_room(vec))

/* Appends a value. Gives 0, or -ENOMEM with the array unchanged. */
#define vec_add(vec, ...)                                                                          \
	(vec_has_room(vec) || vec_make_room(vec)                                                   \
		 ? ((vec)->at[(vec)->count] = (__VA_ARGS__), (vec)->count++, 0)                    \
		 : -ENOMEM)

#define vec_last(vec) (&(vec)->at[(vec)->count - 1])

/* Points @item at each element of anything that has .at and .count. */
#define vec_each(item, vec)                                                                        \
	for (__typeof__(*(vec)->at) *(item) = (vec)->at;                                           \
	     (item) && (item) < (vec)->at + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                                     \
	((vec)->count > 1 ? qsort((vec)->at, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->room = 0)

/* Orders two numbers as qsort() wants. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
