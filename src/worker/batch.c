#include "worker/batch.h"

#include <string.h>

#include "base/clock.h"

void *batch_new(enum batch_kind kind, size_t size)
{
	struct arena arena = { 0 };
	struct batch *batch = arena_alloc(&arena, size);

	if (!batch)
		return NULL;
	memset(batch, 0, size);
	batch->kind = kind;
	batch->started_ns = now_ns();
	batch->notes_end = &batch->notes;
	batch->arena = arena;
	return batch;
}

void batch_free(struct batch *batch)
{
	if (batch)
		arena_free(&batch->arena);
}

void batch_note(struct batch *batch, enum note_kind kind, const char *format, ...)
{
	struct note *note = arena_alloc(&batch->arena, sizeof(*note));
	va_list args;

	if (!note)
		return;
	va_start(args, format);
	*note = (struct note){ kind, arena_message(&batch->arena, format, args), NULL };
	va_end(args);
	*batch->notes_end = note;
	batch->notes_end = &note->next;
}
