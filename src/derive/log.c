#include "derive/log.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

#include "collect/port/ports.h"
#include "collect/res/owner_id.h"
#include "derive/health/rules.h"

/* A fault that comes and goes with the load stands this long after it was last seen. */
#define POLLS_OF_HOLD 60

struct teller {
	struct snapshot *snapshot;
	const struct poll_state *poll;
	struct faults *faults;
};

#define text_of(teller, ...) arena_printf(&(teller)->snapshot->arena, __VA_ARGS__)

#define tell(teller, kind, ...)                                                                    \
	arena_add(&(teller)->snapshot->arena, &(teller)->snapshot->messages,                       \
		  (struct note){ kind, text_of(teller, __VA_ARGS__) })

static void hold_fault(const struct teller *teller, unsigned further_polls, const char *text)
{
	struct faults *faults = teller->faults;
	struct fault *fault = *text && faults->standing.count < LIMIT_FAULTS
				      ? table_get(&faults->standing, hash_text(text))
				      : table_find(&faults->standing, hash_text(text));

	if (!fault)
		return;
	if (!fault->text) {
		fault->text = strdup(text);
		fault->first_poll = teller->poll->number;
	}
	fault->last_poll = teller->poll->number + further_polls;
}

#define raise_fault(teller, ...) hold_fault(teller, 0, text_of(teller, __VA_ARGS__))

static bool stands(const struct teller *teller, const struct fault *fault)
{
	return fault->text && fault->last_poll >= teller->poll->number;
}

/* A snapshot that is lost takes its messages with it, so they stay due. */
static void tell_changes(const struct teller *teller)
{
	uint64_t poll = teller->poll->number;

	vec_each(fault, &teller->faults->standing) {
		if (fault->is_told && !stands(teller, fault))
			tell(teller, NOTE_CLEARED, "cleared: %s", fault->text);
		if (!fault->is_told && stands(teller, fault) &&
		    (fault->first_poll < poll || poll == 1)) {
			tell(teller, NOTE_FAULT, "%s", fault->text);
			fault->is_told = !teller->snapshot->arena.failed;
		}
	}
	if (!teller->snapshot->arena.failed)
		table_drop(&teller->faults->standing, fault, !stands(teller, fault),
			   free(fault->text));
}

static void take_notes(const struct teller *teller, const struct batch *batch, bool is_new)
{
	struct snapshot *snapshot = teller->snapshot;

	for (size_t i = 0; batch && i < batch->notes.count; i++) {
		const struct note *note = &batch->notes.at[i];

		if (note->kind == NOTE_FAULT)
			hold_fault(teller, 0, note->text);
		else if (note->kind != NOTE_DEBUG)
			arena_add(&snapshot->arena, &snapshot->checks, *note);
		else if (is_new)
			tell(teller, NOTE_DEBUG, "%s", note->text);
	}
}

/* Such as "mlx5_0: reading its ports". */
static const char *name_of_run(const struct teller *teller, const struct subject *subject,
			       const struct collector *collector)
{
	if (collector->per == PER_HOST)
		return text_of(teller, "reading %s", collector->name);
	if (collector->per == PER_DEVICE)
		return text_of(teller, "%s: reading %s", subject->device.name, collector->name);
	return text_of(teller, "%s %" PRIu64 ": reading %s",
		       collector->per == PER_USER ? "uid" : "pid",
		       collector->per == PER_USER ? subject->key : owner_pid(subject->key),
		       collector->name);
}

static const char *outcome_of(const struct teller *teller, const struct subject *subject,
			      const struct result *result)
{
	const struct collector *after = result->collector->after;
	const struct batch *attempt = result->attempt;

	if (result->is_new)
		return text_of(teller, "took %" PRIu64 " us%s", result->took_ns / 1000,
			       result->is_fresh ? "" : ", which is too long");
	if (result->is_pending)
		return result->is_running ? "has not ended" : "waits for a thread";
	if (after && !fresh_batch(subject, after))
		return text_of(teller, "was skipped, for want of %s", after->name);
	if (result->batch && result->next_read_ns > teller->poll->began_ns)
		return "was skipped: the last result is still valid";
	if (attempt && attempt->finished_ns >= teller->poll->began_ns)
		return attempt->status < 0
			       ? text_of(teller, "failed: %s", error_text(attempt->status))
			       : "found no change";
	return "gave nothing";
}

static void take_result(const struct teller *teller, const struct subject *subject,
			const struct result *result)
{
	const struct collector *collector = result->collector;
	const struct config *config = teller->poll->config;
	char seconds[NUMBER_SIZE];

	if (config->debug)
		tell(teller, NOTE_DEBUG, "%s %s", name_of_run(teller, subject, collector),
		     outcome_of(teller, subject, result));
	take_notes(teller, result->batch, result->is_new);
	take_notes(teller, result->attempt,
		   result->attempt && result->attempt->finished_ns >= teller->poll->began_ns);
	if (result->is_barred)
		raise_fault(teller, "%s is skipped, because an earlier run is still stuck in it",
			    name_of_run(teller, subject, collector));
	/* Ports that are overdue make a notification instead. */
	if (!result->is_running || !result->is_overdue || collector == &ports_collector)
		return;
	text_put_real(seconds, ns_to_seconds(MAX(config->deadline_ns, collector->patience_ns)));
	raise_fault(teller, "%s did not end within %s s", name_of_run(teller, subject, collector),
		    seconds);
}

static void raise_unmatched(const struct teller *teller, const struct patterns *patterns,
			    const char *what)
{
	vec_each(pattern, patterns)
		if (!atomic_load_explicit(&(*pattern)->matched, memory_order_relaxed))
			raise_fault(teller, "the pattern \"%s\" matches no %s", (*pattern)->text,
				    what);
}

/* A regular expression cannot be taken apart, so it is trusted. */
static void raise_for_unknown_rules(const struct teller *teller)
{
	vec_each(pattern, &teller->poll->config->ignored_findings) {
		const char *text = (*pattern)->text;
		const char *glob = text_of(teller, "%.*s", (int)strcspn(text, "@"), text);
		bool is_known = (*pattern)->is_regex;

		for (enum rule_id id = 0; id < RULE_COUNT; id++)
			is_known |= fnmatch(glob, rules[id].name, 0) == 0;
		if (!is_known)
			raise_fault(teller, "the pattern \"%s\" matches no health rule", text);
	}
}

static void raise_for_selection(const struct teller *teller)
{
	const struct poll_state *poll = teller->poll;
	const struct config *config = poll->config;
	bool knows_counters = poll->subjects[PER_DEVICE].count;

	vec_each(device, &poll->subjects[PER_DEVICE])
		knows_counters &= latest_batch(device, &ports_collector) != NULL;
	if (latest_batch(poll->subjects[PER_HOST].at, &discovery_collector)) {
		raise_unmatched(teller, &config->devices, "device");
		raise_unmatched(teller, &config->excluded_devices, "device");
	}
	if (knows_counters) {
		const char *what = "metric that this host offers and the other options switch on";

		raise_unmatched(teller, &config->metrics, what);
		raise_unmatched(teller, &config->excluded_metrics, what);
	}
	if (config->peak_interval_ns >= config->interval_ns)
		raise_fault(teller,
			    "the peak interval is no shorter than the interval between polls, so "
			    "it shows no bursts: make it a fraction of that");
	for (const struct collector *const *each = collectors; *each; each++)
		if (config->debug && poll->number == 1 && (*each)->is_wanted &&
		    !(*each)->is_wanted(config))
			tell(teller, NOTE_DEBUG,
			     "never reading %s: nothing that is selected needs it", (*each)->name);
}

void derive_faults(struct snapshot *snapshot, const struct poll_state *poll, struct faults *faults)
{
	struct teller teller = { snapshot, poll, faults };

	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		vec_each(subject, &poll->subjects[kind])
			vec_each(result, &subject->results)
				take_result(&teller, subject, result);
	if (poll->ran_out)
		hold_fault(&teller, POLLS_OF_HOLD,
			   "out of memory or file descriptors, so readings are missing: raise the "
			   "limits, or select fewer devices");
	if (poll->lacked_threads)
		hold_fault(
			&teller, POLLS_OF_HOLD,
			"some devices waited for a thread, so their readings come a report late: "
			"select fewer metrics or devices, or lengthen the interval and the "
			"deadline");
	if (poll->too_many_processes)
		raise_fault(&teller,
			    "more than the limit of %d processes: the youngest count as _unknown",
			    LIMIT_PROCESSES);
	raise_for_selection(&teller);
	raise_for_unknown_rules(&teller);
	tell_changes(&teller);
}

void faults_free(struct faults *faults)
{
	vec_each(fault, &faults->standing)
		free(fault->text);
	table_free(&faults->standing);
}
