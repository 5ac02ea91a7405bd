#include "report/faults.h"

#include <string.h>

struct fault {
	char *text;
	bool raised, seen_before, told;
};

void faults_raise(struct faults *faults, const char *text)
{
	uint64_t key = hash_text(text), position = map_get(&faults->by_text, key);

	if (position)
		faults->standing.at[position - 1].raised = true;
	if (position || !*text || faults->standing.count >= LIMIT_FAULTS)
		return;

	struct fault fault = { .text = strdup(text), .raised = true };

	if (fault.text && vec_add(&faults->standing, fault) == 0) {
		if (map_put(&faults->by_text, key, faults->standing.count) == 0)
			return;
		faults->standing.count--;
	}
	free(fault.text);
}

void faults_collect(struct faults *faults, struct report *report, const struct batch *batch)
{
	for (const struct note *note = batch ? batch->notes : NULL; note; note = note->next) {
		if (note->kind == NOTE_FAULT)
			faults_raise(faults, note->text);
		else if (vec_add(&report->findings, *note))
			report->arena.failed = true;
	}
}

static bool tell(struct report *report, enum severity severity, const char *prefix,
		 const char *text)
{
	struct message message = { severity, report_text(report, "%s%s", prefix, text) };

	return !report->arena.failed && vec_add(&report->messages, message) == 0;
}

void faults_tell(struct faults *faults, struct report *report)
{
	size_t kept = 0;

	map_clear(&faults->by_text);
	vec_each(fault, &faults->standing) {
		if (!fault->raised &&
		    (!fault->told || tell(report, SEVERITY_OKAY, "cleared: ", fault->text))) {
			free(fault->text);
			continue;
		}
		if (!fault->told && (fault->seen_before || !report->has_rates))
			fault->told = tell(report, SEVERITY_WARNING, "", fault->text);
		fault->raised = false;
		fault->seen_before = true;
		faults->standing.at[kept++] = *fault;
		map_put(&faults->by_text, hash_text(fault->text), kept);
	}
	faults->standing.count = kept;
}

void faults_free(struct faults *faults)
{
	vec_each(fault, &faults->standing)
		free(fault->text);
	vec_free(&faults->standing);
	map_free(&faults->by_text);
}
