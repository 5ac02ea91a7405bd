#include "base/vec.h"

void *vec_grow(void *items, size_t *room, size_t item_size)
{
	size_t wanted = *room ? *room * 2 : 4;
	void *grown = realloc(items, wanted * item_size);

	if (!grown)
		return items;
	*room = wanted;
	return grown;
}
