/* The answer to --check. */
#include "escape.h"
#include "format.h"
#include "grid.h"

static void put_note(struct buffer *out, enum note_kind kind, const char *text)
{
	static const char *const marks[] = {
		[NOTE_FAULT] = "  fault  ",	  [NOTE_HEADING] = "",
		[NOTE_FACT] = "  ok     ",	  [NOTE_GAP] = "  gap    ",
		[NOTE_REMEDY] = "         fix: ", [NOTE_COMMAND] = "         run: ",
	};

	if (kind == NOTE_HEADING && out->length)
		put_char(out, '\n');
	put(out, marks[kind]);
	if (kind == NOTE_COMMAND) {
		put_printable(out, text, SIZE_MAX);
		put_char(out, '\n');
	} else {
		put_wrapped(out, text, strlen(marks[kind]));
	}
}

void write_check(struct buffer *out, const struct page *page)
{
	const struct snapshot *snapshot = page->snapshot;
	size_t silent = 0, faults = 0;

	vec_each(note, &snapshot->checks)
		put_note(out, note->kind, note->text);
	vec_each(event, &snapshot->events)
		silent += event->severity == SEVERITY_FAILURE;
	vec_each(message, &snapshot->messages)
		faults += message->kind != NOTE_DEBUG;
	if (faults || silent)
		put_note(out, NOTE_HEADING, "Faults");
	vec_each(message, &snapshot->messages)
		if (message->kind != NOTE_DEBUG)
			put_note(out, NOTE_FAULT, message->text);
	vec_each(event, &snapshot->events)
		if (event->severity == SEVERITY_FAILURE)
			put_note(out, NOTE_FAULT, event->text);
	if (silent)
		put_note(out, NOTE_REMEDY,
			 "for a device that is only slow, give a longer --deadline; else see "
			 "the kernel's log");
}
