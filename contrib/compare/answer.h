/* Runs the comparisons, and says what they amount to. */
#pragma once

#include "buffer.h"
#include "clues.h"
#include "fleet.h"

enum conclusion {
	CONCLUSION_NONE,
	CONCLUSION_NODE,
	CONCLUSION_FABRIC,
	CONCLUSION_UNKNOWN
};

/* A suspect is not also listed as a victim, and neither is listed as unknown. */
struct answer {
	enum conclusion conclusion;
	const char *text; /* the conclusion in one line */
	size_t in_text;	  /* how many of the first suspects that line names */
	size_t nodes;	  /* that gave a report */
	struct clues found;
	struct name_set odd_hosts; /* sorted; all but those that only have a remark */
};

/* @fleet is closed, and must outlast the answer. */
void answer_find(struct answer *answer, const struct fleet *fleet);
void answer_free(struct answer *answer);

/* Is there a suspect, a victim or a difference? */
bool answer_has_odd_node(const struct answer *answer);
/* A suspect's text, with the slot and the GUID where they are known. */
const char *suspect_text(struct answer *answer, const struct suspect *suspect);

void answer_put_text(struct buffer *out, struct answer *answer);
void answer_put_json(struct buffer *out, struct answer *answer);
