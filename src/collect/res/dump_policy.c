#include "collect/res/dump_policy.h"

#include "base/clock.h"

/* A dump is followed by a pause of this many times its duration. */
#define PAUSE_FACTOR 20
/* Longest pause between dumps, so that a dump which hung for hours does not stop them for days. */
#define LONGEST_PAUSE_NS (3600 * SECOND_NS)
/* The wait after a failure doubles each time, up to 128 intervals. */
#define MOST_DOUBLINGS 7
/* Exceeded retries cut a pause short, but only this often. */
#define URGENT_SPACING_NS (600 * SECOND_NS)

struct dump_decision dump_decide(const struct dump_history *history, const struct config *config,
				 struct dump_signs signs, uint64_t now_ns)
{
	/* Half an interval more, or a poll that comes a moment too soon would add a whole one. */
	uint64_t age_ns = now_ns - history->began_ns + config->interval_ns / 2;
	bool is_paused = now_ns < history->not_before_ns;
	bool may_be_urgent =
		!history->urgent_ns || now_ns >= history->urgent_ns + URGENT_SPACING_NS;

	if (config->list_qps)
		return (struct dump_decision){ true, "--qps lists them on every poll" };
	if (!history->began_ns)
		return (struct dump_decision){ true, "there is no dump yet" };
	if (signs.has_new_storm && (!is_paused || may_be_urgent))
		return (struct dump_decision){ true, "retries were exceeded" };
	if (is_paused)
		return (struct dump_decision){ false, "dumps may take only 5% of the time" };
	if (signs.fingerprint != history->fingerprint)
		return (struct dump_decision){ true, "its PDs or totals have changed" };
	if (history->must_settle)
		return (struct dump_decision){ true, "new QPs may have changed their state" };
	if (signs.has_moved_packets && !history->failures)
		return (struct dump_decision){ true, "it has moved packets" };
	if (history->failures && age_ns >= config->interval_ns << (history->failures - 1))
		return (struct dump_decision){ true, "the last dump failed" };
	if (age_ns >= config->qp_interval_ns)
		return (struct dump_decision){ true, "the QP interval has passed" };
	return (struct dump_decision){ false, "nothing has changed" };
}

void dump_record(struct dump_history *history, const struct config *config, uint64_t fingerprint,
		 uint64_t began_ns, uint64_t ended_ns, bool failed)
{
	uint64_t pause_ns = (ended_ns - began_ns) * PAUSE_FACTOR;
	/* An urgent dump adds its pause to the one that it has cut short. */
	uint64_t from_ns = MAX(ended_ns, history->not_before_ns);

	if (began_ns < history->not_before_ns)
		history->urgent_ns = began_ns;
	/* The time to the next poll is pause enough for a short dump. */
	if (pause_ns > config->interval_ns)
		history->not_before_ns = MIN(from_ns + pause_ns, ended_ns + LONGEST_PAUSE_NS);
	history->must_settle = !history->began_ns || fingerprint != history->fingerprint;
	history->fingerprint = fingerprint;
	history->began_ns = began_ns;
	history->failures = failed ? history->failures + (history->failures <= MOST_DOUBLINGS) : 0;
}
