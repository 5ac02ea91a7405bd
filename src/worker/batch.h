/*
 * What one run of a job found. A batch starts each job's own result struct, owns all that this
 * points to but metrics, and belongs to one thread at a time: its worker, then the report.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum batch_kind {
	/* of one device */
	BATCH_PORTS,
	BATCH_OWNERS,
	BATCH_PEAKS,
	/* of the host */
	BATCH_DISCOVERY,
	BATCH_PAUSE,
	BATCH_PROCESSES,
	BATCH_CMDLINES,
	BATCH_USERS,
	BATCH_GPUS,
	BATCH_HOST,
	BATCH_KINDS
};

enum note_kind {
	NOTE_FAULT, /* something is wrong now; the same text must come for as long as it is */
	/* For --check. */
	NOTE_HEADING,
	NOTE_FACT,
	NOTE_GAP,
	NOTE_REMEDY,  /* for the gap before it */
	NOTE_COMMAND, /* a remedy to be copied as it is */
};

struct note {
	enum note_kind kind;
	const char *text;
	struct note *next;
};

struct batch {
	enum batch_kind kind;
	uint64_t device; /* its key, or 0 */
	uint64_t started_ns, finished_ns;
	struct note *notes, **notes_end;
	struct arena arena; /* if it failed, the batch is not published */
};

/* A zeroed struct of @size bytes that starts with a batch, or NULL when memory is short. */
void *batch_new(enum batch_kind kind, size_t size);
/* Accepts NULL. */
void batch_free(struct batch *batch);
__attribute__((format(printf, 3, 4))) void batch_note(struct batch *batch, enum note_kind kind,
						      const char *format, ...);
