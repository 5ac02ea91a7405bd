#include "job/counters.h"

#include "base/text.h"
#include "tables/traits.h"

/* The choice of a source lasts, so one failed read must not decide it. */
#define FAILURES_OF_THE_DEAD 3

struct counter *counters_find(const struct counters *counters, const char *name)
{
	uint64_t position = map_get(&counters->by_name, hash_text(name));

	return position ? &counters->all.at[position - 1] : NULL;
}

/* These pass the limit, or a sum would lose a term to it. */
static bool is_essential(const char *name)
{
	return metric_find(name) || alias_is_term(name) || trait_standard(name);
}

int counters_add(struct counters *counters, const char *name, enum origin origin,
		 struct counter **out)
{
	*out = counters_find(counters, name);
	if (*out || trait_is_setting(name) ||
	    (counters->purpose == FOR_SETS && trait_is_port_only(name)))
		return 0;

	struct counter counter = {
		.origin = origin,
		.slot = (uint16_t)(COMMON_COUNT + counters->all.count),
		.all_ones_is_absent = origin == FROM_DRIVER && trait_all_ones_is_absent(name),
		.scale = 1,
	};
	bool has_room = counters->all.count < LIMIT_COUNTERS;
	int err = has_room || is_essential(name)
			  ? names_find(&counters->env->names, name, &counter.metric)
			  : -E2BIG;

	if (err == -E2BIG) {
		counters->over_limit = true;
		return 0;
	}
	counters->planned = false;
	if (err || vec_add(&counters->all, counter))
		return -ENOMEM;
	if (map_put(&counters->by_name, hash_text(name), counters->all.count)) {
		counters->all.count--;
		return -ENOMEM;
	}
	*out = vec_last(&counters->all);
	return 0;
}

void counter_set(struct counter *counter, uint64_t value)
{
	counter->present = value != UINT64_MAX || !counter->all_ones_is_absent;
	counter->value = value;
	counter->error = 0;
}

int counters_take(void *counters, const struct nldev_counter *from)
{
	struct counter *counter;
	int err = counters_add(counters, from->name, FROM_DRIVER, &counter);

	if (err || !counter || counter->origin != FROM_DRIVER)
		return err;
	counter->optional |= from->optional;
	if (from->has_value)
		counter_set(counter, from->value);
	return 0;
}

static bool is_shown(const struct counters *counters, const struct metric *metric)
{
	const struct config *config = &counters->env->config;

	if (counters->purpose == FOR_SETS)
		return config_wants_set_counter(config, metric);
	return counters->purpose == FOR_REPORT && config_wants_counter(config, metric);
}

/* Is this common name needed by a reading other than itself? */
static bool feeds_others(const struct counters *counters, enum metric_id id)
{
	const bool *wanted = counters->env->config.wanted;

	if (id != TX_BYTES && id != RX_BYTES)
		return false;

	enum direction direction = id == TX_BYTES ? TX : RX;

	if (counters->purpose == FOR_PEAKS)
		return wanted[PORT_TX_PEAK_BPS + direction];
	return counters->purpose == FOR_REPORT && (wanted[PORT_TX_PERCENT + direction] ||
						   wanted[GROUP_EXCLUSIVE_TX_BYTES + direction]);
}

static void plan_counter(const struct counters *counters, struct counter *counter, bool is_wide)
{
	const struct config *config = &counters->env->config;
	const char *name = counter->metric->name;
	const struct standard_counter *standard =
		counter->origin == FROM_DRIVER ? NULL : trait_standard(name);

	if (standard) {
		unsigned bits = standard->may_be_wide && is_wide ? 64 : standard->bits;

		counter->scale = standard->scale;
		counter->ceiling = bits < 64 ? (UINT64_C(1) << bits) - 1 : 0;
	}
	counter->shown = counter->origin != FROM_NETDEV && is_shown(counters, counter->metric);
	counter->needed = counter->shown || (counters->purpose == FOR_REPORT && counter->ceiling &&
					     config->wanted[PORT_COUNTERS_AT_CEILING] &&
					     !patterns_match(&config->excluded_metrics, name));
}

static size_t find_terms(const struct counters *counters, const struct alias *row,
			 struct counter *terms[ALIAS_TERMS])
{
	size_t count = 0;

	for (size_t i = 0; i < ALIAS_TERMS; i++)
		terms[i] = NULL;
	for (size_t i = 0; i < ALIAS_TERMS && row->terms[i]; i++) {
		terms[count] = counters_find(counters, row->terms[i]);
		count += terms[count] != NULL;
	}
	return count;
}

static void plan_common(struct counters *counters, enum metric_id id)
{
	struct derivation *common = &counters->common[id];
	struct counter *own = counters_find(counters, metrics[id].name);

	common->shown = is_shown(counters, &metrics[id]);
	common->needed = common->shown || feeds_others(counters, id);
	if (own) {
		/* One that turned up after another source was chosen must not double the name. */
		own->shown = common->shown && !common->row;
		own->needed = common->needed && !common->row;
	}
	for (size_t i = 0; !own && !common->row && i < alias_count; i++)
		if (aliases[i].common == id && find_terms(counters, &aliases[i], common->terms))
			common->row = &aliases[i];
	if (!common->row)
		return;

	size_t count = find_terms(counters, common->row, common->terms);

	for (size_t i = 0; i < count; i++)
		common->terms[i]->needed |= common->needed;
	common->fallback = common->row->may_be_dead && !common->settled
				   ? counters_find(counters, common->row[1].terms[0])
				   : NULL;
	if (common->fallback)
		common->fallback->needed |= common->needed;
}

static int by_name(const void *a, const void *b)
{
	return text_natural_order(((const struct counter *)a)->metric->name,
				  ((const struct counter *)b)->metric->name);
}

void counters_plan(struct counters *counters)
{
	if (counters->planned)
		return;
	counters->planned = true;
	vec_sort(&counters->all, by_name);
	map_clear(&counters->by_name);
	for (size_t i = 0; i < counters->all.count; i++)
		map_put(&counters->by_name, hash_text(counters->all.at[i].metric->name), i + 1);

	bool is_wide = counters_find(counters, PROOF_OF_WIDE_COUNTERS);

	vec_each(counter, &counters->all)
		plan_counter(counters, counter, is_wide);
	for (enum metric_id id = 0; id < COMMON_COUNT; id++)
		plan_common(counters, id);
	counters->needs_driver = false;
	vec_each(counter, &counters->all)
		counters->needs_driver |= counter->needed && counter->origin == FROM_DRIVER;
}

void counters_forget_values(struct counters *counters)
{
	vec_each(counter, &counters->all)
		counter->present = false;
}

static bool has_moved(const struct counter *counter)
{
	return counter->present && counter->value;
}

/* While both read 0 either is right, so the choice waits for the first traffic. */
static void settle(struct counters *counters, struct derivation *common)
{
	const struct counter *first = common->terms[0];

	if (!has_moved(first)) {
		bool is_dead = first->present || first->retry.failures >= FAILURES_OF_THE_DEAD;

		if (!is_dead || !has_moved(common->fallback))
			return;
		common->row++;
		common->terms[0] = common->fallback;
	}
	common->settled = true;
	common->fallback = NULL;
	counters->planned = false;
}

static bool derive(const struct derivation *common, enum metric_id id, struct sample *out)
{
	*out = (struct sample){ &metrics[id], 0, (uint16_t)id, common->shown, .derived = true };
	for (size_t i = 0; i < ALIAS_TERMS && common->terms[i]; i++) {
		const struct counter *term = common->terms[i];

		if (!term->present)
			return false;
		out->value += term->value * common->row->scale;
		out->at_ceiling |= counter_at_ceiling(term);
		out->flagged |= counter_at_ceiling(term) && !term->shown;
	}
	return true;
}

struct samples counters_sample(struct counters *counters, struct arena *arena)
{
	struct samples samples;

	if (!slice_reserve(arena, &samples, COMMON_COUNT + counters->all.count))
		return samples;
	for (enum metric_id id = 0; id < COMMON_COUNT; id++) {
		struct derivation *common = &counters->common[id];

		if (!common->row || !common->needed)
			continue;
		if (common->fallback)
			settle(counters, common);
		/* With the standard counter unread, a 0 may be that of a dead one. */
		if (common->fallback && !common->fallback->present)
			continue;
		samples.count += derive(common, id, &samples.at[samples.count]);
	}
	vec_each(counter, &counters->all) {
		bool at_ceiling = counter_at_ceiling(counter);

		if (counter->present && counter->needed)
			samples.at[samples.count++] =
				(struct sample){ counter->metric,
						 counter->value * counter->scale,
						 counter->slot,
						 counter->shown,
						 .at_ceiling = at_ceiling,
						 .flagged = at_ceiling };
	}
	return samples;
}

void counters_free(struct counters *counters)
{
	vec_each(counter, &counters->all)
		kept_close(&counter->file);
	vec_free(&counters->all);
	map_free(&counters->by_name);
}
