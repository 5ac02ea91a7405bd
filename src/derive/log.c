#include "derive/log.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "collect/port/ports.h"
#include "collect/res/owner_id.h"
#include "tables/rules.h"

/* A fault that comes and goes with the load stands this long after it was last seen. */
#define POLLS_OF_HOLD 60

struct log_ctx {
	struct snapshot *snapshot;
	const struct poll_state *poll;
	struct alerts *alerts;
};

#define text_of(ctx, ...) arena_printf(&(ctx)->snapshot->arena, __VA_ARGS__)

#define debug(ctx, ...)                                                                            \
	arena_add(&(ctx)->snapshot->arena, &(ctx)->snapshot->messages,                             \
		  (struct note){ NOTE_DEBUG, .text = text_of(ctx, __VA_ARGS__) })

static void hold_fault(const struct log_ctx *ctx, unsigned calm_polls, const char *text)
{
	struct condition fault = { SEVERITY_WARNING, .name = "fault", .text = text,
				   .delay_polls = ctx->poll->number > 1, .calm_polls = calm_polls };

	if (*text)
		alert_raise(ctx->alerts, &ctx->snapshot->arena,
			    &(struct alert_target){ .kind = ENTITY_HOST }, fault);
}

#define raise_fault(ctx, ...) hold_fault(ctx, 0, text_of(ctx, __VA_ARGS__))

static void take_notes(const struct log_ctx *ctx, const struct batch *batch, bool is_new)
{
	struct snapshot *snapshot = ctx->snapshot;

	for (size_t i = 0; batch && i < batch->notes.count; i++) {
		const struct note *note = &batch->notes.at[i];

		if (note->kind == NOTE_FAULT)
			hold_fault(ctx, 0, note->text);
		else if (note->kind != NOTE_DEBUG)
			arena_add(&snapshot->arena, &snapshot->checks, *note);
		else if (is_new)
			debug(ctx, "%s", note->text);
	}
}

/* Such as "mlx5_0: reading its ports". */
static const char *name_of_run(const struct log_ctx *ctx, const struct subject *subject,
			       const struct collector *collector)
{
	if (collector->per == PER_HOST)
		return text_of(ctx, "reading %s", collector->name);
	if (*subject->device.name)
		return text_of(ctx, "%s: reading %s", subject->device.name, collector->name);
	return text_of(ctx, "%s %" PRIu64 ": reading %s",
		       collector->per == PER_USER ? "uid" : "pid",
		       collector->per == PER_USER ? subject->key : owner_pid(subject->key),
		       collector->name);
}

static const char *outcome_of(const struct log_ctx *ctx, const struct subject *subject,
			      const struct result *result)
{
	const struct collector *after = result->collector->after;
	const struct batch *attempt = result->attempt;

	if (result->is_new)
		return text_of(ctx, "took %" PRIu64 " us%s", result->took_ns / 1000,
			       result->is_fresh ? "" : ", which is too long");
	if (result->waits_for_rtnl)
		return "waits for the RTNL lock";
	if (result->is_pending)
		return result->is_running ? "has not ended" : "waits for a thread";
	if (after && !fresh_batch(subject, after))
		return text_of(ctx, "was skipped, for want of %s", after->name);
	if (result->batch && result->next_read_ns > ctx->poll->began_ns)
		return "was skipped: the last result is still valid";
	if (attempt && attempt->finished_ns >= ctx->poll->began_ns)
		return attempt->status < 0 ? text_of(ctx, "failed: %s", error_text(attempt->status))
					   : "found no change";
	return "gave nothing";
}

static void take_result(const struct log_ctx *ctx, const struct subject *subject,
			const struct result *result)
{
	const struct collector *collector = result->collector;
	const struct config *config = ctx->poll->config;
	char seconds[NUMBER_SIZE];

	if (config->debug)
		debug(ctx, "%s %s", name_of_run(ctx, subject, collector),
		      outcome_of(ctx, subject, result));
	take_notes(ctx, result->batch, result->is_new);
	take_notes(ctx, result->attempt,
		   result->attempt && result->attempt->finished_ns >= ctx->poll->began_ns);
	if (result->is_barred)
		raise_fault(ctx, "%s is skipped, because an earlier run is still stuck in it",
			    name_of_run(ctx, subject, collector));
	/* Ports that are overdue make a notification instead. */
	if (!result->is_running || !result->is_overdue || collector == &ports_collector)
		return;
	text_put_real(seconds, ns_to_seconds(MAX(config->deadline_ns, collector->patience_ns)));
	raise_fault(ctx, "%s did not end within %s s", name_of_run(ctx, subject, collector),
		    seconds);
}

static void raise_unmatched(const struct log_ctx *ctx, const struct patterns *patterns,
			    const char *what)
{
	vec_each(pattern, patterns)
		if (!atomic_load_explicit(&(*pattern)->matched, memory_order_relaxed))
			raise_fault(ctx, "the pattern \"%s\" matches no %s", (*pattern)->text,
				    what);
}

/* A regular expression cannot be taken apart, so it is trusted. */
static void raise_for_unknown_rules(const struct log_ctx *ctx)
{
	vec_each(pattern, &ctx->poll->config->ignored_findings) {
		const char *text = (*pattern)->text;
		const char *glob = text_of(ctx, "%.*s", (int)strcspn(text, "@"), text);
		bool is_known = (*pattern)->is_regex;

		for (enum rule_id id = 0; id < RULE_COUNT; id++)
			is_known |= fnmatch(glob, rules[id].name, 0) == 0;
		if (!is_known)
			raise_fault(ctx, "the pattern \"%s\" matches no health rule", text);
	}
}

static void raise_for_selection(const struct log_ctx *ctx)
{
	const struct poll_state *poll = ctx->poll;
	const struct config *config = poll->config;
	bool knows_counters = poll->subjects[PER_DEVICE].count;

	vec_each(device, &poll->subjects[PER_DEVICE])
		knows_counters &= latest_batch(device, &ports_collector) != NULL;
	if (latest_batch(poll->subjects[PER_HOST].at, &discovery_collector)) {
		raise_unmatched(ctx, &config->devices, "device");
		raise_unmatched(ctx, &config->excluded_devices, "device");
	}
	if (knows_counters) {
		const char *what = "metric that this host offers and the other options switch on";

		raise_unmatched(ctx, &config->metrics, what);
		raise_unmatched(ctx, &config->excluded_metrics, what);
	}
	if (config->peak_interval_ns >= config->interval_ns)
		raise_fault(ctx,
			    "the peak interval is no shorter than the interval between polls, so "
			    "it shows no bursts: make it a fraction of that");
	for (const struct collector *const *each = collectors; *each; each++)
		if (config->debug && poll->number == 1 && (*each)->is_wanted &&
		    !(*each)->is_wanted(config))
			debug(ctx, "never reading %s: nothing that is selected needs it",
			      (*each)->name);
}

void derive_log(struct snapshot *snapshot, const struct poll_state *poll, struct alerts *alerts)
{
	struct log_ctx ctx = { snapshot, poll, alerts };

	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		vec_each(subject, &poll->subjects[kind])
			vec_each(result, &subject->results)
				take_result(&ctx, subject, result);
	if (poll->ran_out)
		hold_fault(&ctx, POLLS_OF_HOLD,
			   "out of memory or file descriptors, so readings are missing: raise the "
			   "limits, or select fewer devices");
	if (poll->lacked_threads)
		hold_fault(
			&ctx, POLLS_OF_HOLD,
			"some devices waited for a thread, so their readings come a report late: "
			"select fewer metrics or devices, or lengthen the interval and the "
			"deadline");
	if (poll->too_many_processes)
		raise_fault(&ctx,
			    "more than the limit of %d processes: the youngest count as _unknown",
			    LIMIT_PROCESSES);
	raise_for_selection(&ctx);
	raise_for_unknown_rules(&ctx);
}
