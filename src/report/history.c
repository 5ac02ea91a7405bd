#include "report/history.h"

#include <math.h>

#include "base/clock.h"

struct past {
	const struct metric *metric;
	uint64_t value, time_ns;
	bool at_ceiling;
};

void history_advance(struct history *history, uint64_t time_ns)
{
	history->time_before_ns = history->time_ns;
	history->time_ns = time_ns;
}

bool history_note(struct history *history, const struct sample *sample, struct reading *out)
{
	*out = (struct reading){ sample->metric, NAN, sample->value, 0, sample->at_ceiling,
				 sample->flagged };
	if (sample->metric->kind == METRIC_GAUGE) {
		out->value = (double)sample->value;
		return false;
	}
	while (history->slots.count <= sample->slot)
		if (vec_add(&history->slots, (struct past){ 0 }))
			return false;

	struct past *past = &history->slots.at[sample->slot];
	bool is_same = past->metric == sample->metric;
	bool has_reached = sample->at_ceiling && !(is_same && past->at_ceiling);

	if (is_same && past->time_ns == history->time_before_ns &&
	    past->time_ns < history->time_ns && sample->value >= past->value) {
		out->rise = sample->value - past->value;
		out->value = (double)out->rise / ns_to_seconds(history->time_ns - past->time_ns);
	}
	*past = (struct past){ sample->metric, sample->value, history->time_ns,
			       sample->at_ceiling };
	return has_reached;
}

void history_free(struct history *history)
{
	vec_free(&history->slots);
}
