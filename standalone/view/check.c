/* The answer to --check. */
#include "escape.h"
#include "format.h"
#include "view/grid.h"

static void put_note(struct buffer *out, struct note note)
{
	static const char *const marks[] = {
		[NOTE_FAULT] = "  fault  ",	  [NOTE_HEADING] = "",
		[NOTE_FACT] = "  ok     ",	  [NOTE_GAP] = "  gap    ",
		[NOTE_REMEDY] = "         fix: ", [NOTE_COMMAND] = "         run: ",
	};

	if (note.kind == NOTE_HEADING && out->length)
		put_char(out, '\n');
	put(out, marks[note.kind]);
	if (note.kind == NOTE_COMMAND) {
		put_printable(out, note.text, SIZE_MAX);
		put_char(out, '\n');
	} else {
		put_wrapped(out, note.text, strlen(marks[note.kind]));
	}
}

/* The notes from one heading to the next. */
struct block {
	const struct note *notes;
	size_t count;
	const struct block *first_alike; /* itself, if no earlier one says the same */
};

NAMED_VEC(blocks, struct block);

/* Commands name their port, so they differ where the findings do not. */
static bool say_the_same(const struct block *a, const struct block *b)
{
	bool same = a->count == b->count;

	for (size_t i = 0; same && i < a->count; i++)
		same = a->notes[i].kind == b->notes[i].kind &&
		       (a->notes[i].kind == NOTE_SUBJECT || a->notes[i].kind == NOTE_COMMAND ||
			strcmp(a->notes[i].text, b->notes[i].text) == 0);
	return same;
}

static int find_blocks(const struct snapshot *snapshot, struct blocks *blocks)
{
	vec_each(note, &snapshot->checks) {
		if ((note->kind == NOTE_HEADING || !blocks->count) &&
		    vec_add(blocks, (struct block){ .notes = note }))
			return -ENOMEM;
		vec_last(blocks)->count++;
	}
	vec_each(block, blocks)
		for (block->first_alike = blocks->at; !say_the_same(block->first_alike, block);)
			block->first_alike++;
	return 0;
}

static void put_shared_heading(struct buffer *out, const struct blocks *blocks,
			       const struct block *first)
{
	const char *heading = first->notes[0].text, *star = strchr(heading, '*');
	struct buffer text = { 0 };

	put_bytes(&text, heading, (size_t)(star - heading));
	vec_each(block, blocks) {
		if (block->first_alike == first) {
			put(&text, block == first ? "" : " ");
			put(&text, block->notes[1].text);
		}
	}
	put(&text, star + 1);
	put_char(&text, '\0');
	out->failed |= text.failed;
	if (!text.failed)
		put_note(out, (struct note){ NOTE_HEADING, .text = text.bytes });
	buffer_free(&text);
}

/* Prints @first for all the blocks that say the same, with the commands of each. */
static void put_shared_block(struct buffer *out, const struct blocks *blocks,
			     const struct block *first)
{
	bool has_subject = first->count > 1 && first->notes[1].kind == NOTE_SUBJECT;

	if (has_subject)
		put_shared_heading(out, blocks, first);
	for (size_t i = has_subject ? 2 : 0; i < first->count; i++)
		vec_each(block, blocks)
			if (block == first ||
			    (block->first_alike == first && block->notes[i].kind == NOTE_COMMAND))
				put_note(out, block->notes[i]);
}

void put_faults(struct buffer *out, const struct snapshot *snapshot,
		void (*put_one)(struct buffer *out, struct note note))
{
	size_t silent = 0, faults = 0;

	vec_each(event, &snapshot->events)
		silent += event->severity == SEVERITY_FAILURE;
	vec_each(message, &snapshot->messages)
		faults += message->kind != NOTE_DEBUG;
	if (faults || silent)
		put_one(out, (struct note){ NOTE_HEADING, .text = "Faults" });
	vec_each(message, &snapshot->messages)
		if (message->kind != NOTE_DEBUG)
			put_one(out, (struct note){ NOTE_FAULT, .text = message->text });
	vec_each(event, &snapshot->events)
		if (event->severity == SEVERITY_FAILURE)
			put_one(out, (struct note){ NOTE_FAULT, .text = event->text });
	if (silent)
		put_one(out,
			(struct note){ NOTE_REMEDY, .text = "for a device that is only slow, give "
							    "a longer --deadline; else see "
							    "the kernel's log" });
}

void write_check(struct buffer *out, const struct page *page)
{
	struct blocks blocks = { 0 };

	out->failed |= find_blocks(page->snapshot, &blocks) != 0;
	vec_each(block, &blocks)
		if (block->first_alike == block)
			put_shared_block(out, &blocks, block);
	vec_free(&blocks);
	put_faults(out, page->snapshot, put_note);
}
