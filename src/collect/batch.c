#include "collect/batch.h"

struct batch *batch_new(size_t size)
{
	struct arena arena = { 0 };

	size = MAX(size, sizeof(struct batch));

	struct batch *batch = arena_alloc(&arena, size);

	if (!batch)
		return NULL;
	memset(batch, 0, size);
	batch->references = 1;
	batch->arena = arena;
	return batch;
}

const struct batch *batch_hold(const struct batch *batch)
{
	if (batch)
		((struct batch *)batch)->references++;
	return batch;
}

void batch_release(const struct batch *batch)
{
	for (struct batch *last = (struct batch *)batch; last && --last->references == 0;) {
		struct batch *earlier = last->earlier;

		arena_free(&last->arena);
		last = earlier;
	}
}

void batch_add_note(struct batch *batch, enum note_kind kind, const char *text)
{
	arena_add(&batch->arena, &batch->notes, (struct note){ kind, .text = text });
}

struct entity *batch_entity(struct batch *batch, enum entity_kind kind)
{
	return entity_new(&batch->entities, &batch->arena, kind);
}

struct entity *batch_numbered(struct batch *batch, enum entity_kind kind, const char *name,
			      uint64_t number)
{
	struct entity *entity = batch_entity(batch, kind);
	char text[NUMBER_SIZE];

	text_put_u64(text, number);
	/* A port's first key is the device's name. */
	entity->keys[kind == ENTITY_PORT ? 1 : 0] = arena_text(&batch->arena, text);
	entity_add_number(entity, name, number);
	return entity;
}
