#include "report/faults.h"

#include <string.h>

struct fault {
	char *text;
	bool raised, seen_before, told;
};

static void faults_raise(struct faults *faults, const char *text)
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

static void faults_collect(struct faults *faults, struct report *report, const struct batch *batch)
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

/* Also forgets the faults that were not raised in this poll. */
static void faults_tell(struct faults *faults, struct report *report)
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

static void raise_unmatched(struct faults *faults, struct report *report,
			    const struct patterns *patterns, const char *what)
{
	vec_each(pattern, patterns)
		if (!atomic_load_explicit(&(*pattern)->matched, memory_order_relaxed))
			faults_raise(faults, report_text(report, "the pattern \"%s\" matches no %s",
							 (*pattern)->text, what));
}

void report_faults(struct report *report, const struct scene *scene, struct faults *faults)
{
	static const char *const subjects[BATCH_KINDS] = {
		[BATCH_DISCOVERY] = "the list of devices",
		[BATCH_PAUSE] = "the pause counters",
		[BATCH_PROCESSES] = "the processes' details",
		[BATCH_CMDLINES] = "the command lines",
		[BATCH_USERS] = "the user names",
		[BATCH_GPUS] = "the GPU daemon's figures",
		[BATCH_HOST] = "the host's memory figures",
	};
	const struct config *config = &scene->env->config;
	bool knows_counters = scene->devices.all.count;

	/* In the order in which --check shows them: the host, its devices, the rest. */
	faults_collect(faults, report, scene->latest[BATCH_DISCOVERY]);
	vec_each(device, &scene->devices.all) {
		knows_counters &= device->ports != NULL;
		faults_collect(faults, report, (const struct batch *)device->ports);
		faults_collect(faults, report, (const struct batch *)device->owners);
		if (device->owners_are_overdue)
			faults_raise(faults,
				     report_text(report,
						 "%s: its owners are missing or old: the dump of "
						 "its resources did not end within %d s",
						 device->id.name, DUMP_PATIENCE_SECONDS));
	}
	for (enum batch_kind kind = BATCH_DISCOVERY; kind < BATCH_KINDS; kind++) {
		if (kind != BATCH_DISCOVERY)
			faults_collect(faults, report, scene->latest[kind]);
		if (scene->is_late[kind])
			faults_raise(faults, report_text(report, "%s did not come by the deadline",
							 subjects[kind]));
	}
	if (scene->too_many_processes)
		faults_raise(faults, report_text(report,
						 "more than the limit of %d processes: the "
						 "youngest count as _unknown",
						 LIMIT_PROCESSES));
	if (scene->latest[BATCH_DISCOVERY]) {
		raise_unmatched(faults, report, &config->devices, "device");
		raise_unmatched(faults, report, &config->excluded_devices, "device");
	}
	if (knows_counters)
		raise_unmatched(faults, report, &config->metrics,
				"metric that this host offers and the other options switch on");
	faults_tell(faults, report);
}

void faults_free(struct faults *faults)
{
	vec_each(fault, &faults->standing)
		free(fault->text);
	vec_free(&faults->standing);
	map_free(&faults->by_text);
}
