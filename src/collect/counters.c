#include "collect/counters.h"

#include <math.h>

#include "collect/line.h"
#include "tables/traits.h"

/* Each read of a failing file may be a line in the kernel's log, so few follow the first. */
#define RETRIES_AFTER_A_FAILURE 2
/* Whoever clears counters will do so again, and erase what was counted since our last read. */
#define SLOW_INTERVALS_AFTER_A_CLEAR 10

struct counter *counters_find(const struct counters *counters, const char *name)
{
	return table_find(&counters->all, hash_text(name));
}

/* An essential counter is kept even past the limit, or a sum would lose a term. */
static bool is_essential(const char *name)
{
	return metric_find(name) || alias_is_term(name) || trait_standard(name);
}

int counters_add(struct counters *counters, const char *name, enum counter_origin origin,
		 struct counter **out)
{
	*out = counters_find(counters, name);
	if (*out || has_trait(name, TRAIT_SETTING) ||
	    (counters->purpose == FOR_QP_COUNTERS && has_trait(name, TRAIT_PORT_ONLY)))
		return 0;

	struct counter counter = {
		.name_hash = hash_text(name),
		.origin = origin,
		.all_ones_is_absent =
			origin == FROM_DRIVER && has_trait(name, TRAIT_ALL_ONES_IS_ABSENT),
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
	*out = err ? NULL : table_get(&counters->all, counter.name_hash);
	if (!*out)
		return -ENOMEM;
	**out = counter;
	return 0;
}

void counter_set(struct counters *counters, struct counter *counter, uint64_t value)
{
	const struct config *config = &counters->env->config;

	counter->has_moved = counter->time_ns && value != counter->value;
	counters->has_errors |= counter->has_moved && counter->metric->flags & ERRORS;
	/* When traffic or errors begin, or a source is back, other counters may have moved too. */
	counters->has_news |=
		counter->error || (counter->has_moved && !counter->busy_polls &&
				   (counter->is_traffic || counter->metric->flags & ERRORS));
	if (value < counter->value && counter->origin != FROM_DRIVER &&
	    !counters->kind.is_ethernet) {
		counters->polls_after_clear = SLOW_INTERVALS_AFTER_A_CLEAR *
					      config->slow_interval_ns / config->interval_ns;
		counters->has_news = true;
	}
	if (counter->has_moved)
		counter->busy_polls = config->slow_interval_ns / config->interval_ns;
	else if (!counter->time_ns) /* It takes a second read to tell whether it moves. */
		counter->busy_polls = 1;
	counter->stands = false;
	counter->polls_standing = 0;
	counter->present = value != UINT64_MAX || !counter->all_ones_is_absent;
	counter->value = value;
	counter->error = 0;
}

void counter_fail(struct counters *counters, struct counter *counter, int err)
{
	if (!counter->error) {
		counter->busy_polls = RETRIES_AFTER_A_FAILURE;
		counters->has_news = true;
	}
	counter->error = err;
}

int counters_take(void *context, const struct nldev_counter *from)
{
	struct counters *counters = context;
	/* A driver's counters come in the same order in each reply, which saves looking them up. */
	struct counter *all = counters->all.at;
	struct counter *counter =
		all && counters->all.count ? &all[all[counters->last_taken].next_taken] : NULL;

	if (!counter || strcmp(counter->metric->name, from->name) != 0) {
		int err = counters_add(counters, from->name, FROM_DRIVER, &counter);

		all = counters->all.at;
		if (err || !counter || !all)
			return err;
		all[counters->last_taken].next_taken = (size_t)(counter - all);
	}
	counters->last_taken = (size_t)(counter - all);
	if (counter->origin != FROM_DRIVER)
		return 0;
	counter->optional |= from->optional;
	if (from->has_value)
		counter_set(counters, counter, from->value);
	return 0;
}

static bool is_shown(const struct counters *counters, const struct metric *metric)
{
	const struct config *config = &counters->env->config;

	if (counters->purpose == FOR_QP_COUNTERS)
		return metric->kind == METRIC_COUNTER && config_selects(config, metric->name, 0);
	return counters->purpose == FOR_REPORT &&
	       config_selects(config, metric->name, metric->flags);
}

/* Is this common name needed by a reading other than itself? */
static bool feeds_others(const struct counters *counters, enum metric_id id)
{
	const bool *wanted = counters->env->config.wanted;

	for (const struct direction *way = directions; way < directions + DIRECTIONS; way++) {
		if (id == way->bytes && counters->purpose == FOR_PEAKS)
			return wanted[way->peak_bps];
		if (id == way->bytes && counters->purpose == FOR_REPORT)
			return wanted[way->percent] || wanted[way->exclusive_bytes] ||
			       wanted[way->shared_bytes] || wanted[GROUP_IDLE_DEVICES];
		if (id == way->pkts && counters->purpose == FOR_REPORT)
			return wanted[GROUP_IDLE_SECONDS] ||
			       config_wants_packet_shares(&counters->env->config);
		if (id == way->pkts && counters->purpose == FOR_PACKET_SHARES)
			return true;
	}
	return counters->purpose == FOR_REPORT && counters->env->config.is_only_input[id];
}

/* Traffic, and the driver's counters, which one command gives together. */
static bool is_vital(const struct counter *counter)
{
	return counter->is_traffic || counter->origin == FROM_DRIVER;
}

/*
 * On InfiniBand, link_downed shows a flap that was over between two polls, and the speed may change
 * with link_error_recovery. Damage is lost if another program clears it before we have read it. A
 * bad cable shows first in symbol_error, whose rise has the other link errors read.
 */
static unsigned most_polls_standing(const struct counters *counters, const struct counter *counter)
{
	bool is_lean = counters->env->config.preset;

	if (is_vital(counter))
		return 0;
	switch (link_error_on(counter->metric, counters->kind.is_ethernet)) {
	case LINK_DOWNED:
		return 0;
	case LINK_RECOVERY:
		return 1;
	case LINK_SYMBOL_ERROR:
		return is_lean ? UNTIL_A_SLOW_POLL : 0;
	case LINK_RCV_ERRORS:
		return is_lean ? UNTIL_A_SLOW_POLL : 2;
	default:
		return UNTIL_A_SLOW_POLL;
	}
}

static void plan_counter(const struct counters *counters, struct counter *counter)
{
	const struct config *config = &counters->env->config;
	const char *name = counter->metric->name;
	const struct standard_counter *standard =
		counter->origin == FROM_DRIVER ? NULL : trait_standard(name);

	if (standard) {
		bool never_saturates =
			standard->bits == 64 || counters_find(counters, PROOF_OF_WRAPPING) ||
			(standard->may_be_wide && counters_find(counters, PROOF_OF_WIDE_COUNTERS));

		counter->scale = standard->scale;
		counter->maximum = never_saturates ? 0 : (UINT64_C(1) << standard->bits) - 1;
	}
	counter->is_traffic = alias_is_term(name) && !(counter->metric->flags & ERRORS);
	counter->most_polls_standing = most_polls_standing(counters, counter);
	counter->shown = is_shown(counters, counter->metric);

	/* The lean preset counts the ceilings only of what it reads anyway. */
	bool is_watched =
		(counter->maximum && config->wanted[PORT_COUNTERS_AT_CEILING] && !config->preset) ||
		(config->wanted[GROUP_DEVICE_XMIT_WAIT] && strcmp(name, "port_xmit_wait") == 0) ||
		(counter->metric->link_error && config->judges_health);

	counter->needed = counter->shown || (counters->purpose == FOR_REPORT && is_watched &&
					     !patterns_match(&config->excluded_metrics, name));
	if (counters->kind.is_copy && counter->origin != FROM_DRIVER)
		counter->shown = counter->needed = false;
}

/* A wire's traffic must appear once under the common names, and a constant 0 not at all. */
static bool may_feed_common(const struct port_kind *kind, const struct counter *counter)
{
	const char *name = counter->metric->name;

	if (kind->role == ROLE_PLANE)
		return false;
	/* An uplink's counters of a virtual port are never filled. */
	if (counter->origin == FROM_DRIVER)
		return kind->role != ROLE_UPLINK &&
		       !(kind->is_roce && has_trait(name, TRAIT_IWARP_ONLY));
	/* The standard error counters are InfiniBand's, though Ethernet ports have the files. */
	return !kind->is_copy && !(kind->is_ethernet && has_trait(name, TRAIT_ERRORS));
}

static bool is_term(const struct counters *counters, const struct alias *row,
		    const struct counter *counter)
{
	/* An older irdma counts the same traffic for the device and for its port. */
	return alias_has_term(row, counter->metric->name) &&
	       !(counters->first_port &&
		 counters_find(counters->first_port, counter->metric->name)) &&
	       may_feed_common(&counters->kind, counter);
}

struct derivation *counters_derivation(const struct counters *counters, enum metric_id id)
{
	vec_each(common, &counters->derivations)
		if (common->row->common == id)
			return common;
	return NULL;
}

static const struct alias *choose_row(const struct counters *counters, enum metric_id id)
{
	for (const struct alias *row = aliases; row < aliases + alias_count; row++)
		for (size_t i = 0; row->common == id && i < counters->all.count; i++)
			if (is_term(counters, row, &counters->all.at[i]))
				return row;
	return NULL;
}

static int plan_common(struct counters *counters, enum metric_id id)
{
	struct derivation *common = counters_derivation(counters, id);
	struct counter *own = counters_find(counters, metrics[id].name);
	const struct alias *row = common || own ? NULL : choose_row(counters, id);
	bool shown = is_shown(counters, &metrics[id]), needed = shown || feeds_others(counters, id);

	if (own) {
		/* A counter that turns up after a source was chosen must not double the name. */
		own->shown = shown && !common;
		own->needed = needed && !common;
	}
	if (row) {
		if (vec_add(&counters->derivations,
			    (struct derivation){ row, .needed = needed, .shown = shown }))
			return -ENOMEM;
		common = vec_last(&counters->derivations);
	}
	counters->has_source[id] = common || own;
	if (!common)
		return 0;
	common->terms.count = 0;
	vec_each(counter, &counters->all) {
		if (!is_term(counters, common->row, counter))
			continue;
		if (vec_add(&common->terms, counter))
			return -ENOMEM;
		counter->needed |= needed;
	}
	common->fallback = common->row->may_be_dead && !common->settled
				   ? counters_find(counters, common->row[1].terms[0])
				   : NULL;
	if (common->fallback)
		common->fallback->needed |= needed;
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct counter *)a)->metric->name,
			  ((const struct counter *)b)->metric->name);
}

static void forget_sources(struct counters *counters)
{
	vec_each(common, &counters->derivations)
		vec_free(&common->terms);
	vec_free(&counters->derivations);
	counters->planned = false;
}

void counters_set_kind(struct counters *counters, struct port_kind kind)
{
	const struct port_kind *last = &counters->kind;

	if (kind.role != last->role || kind.is_ethernet != last->is_ethernet ||
	    kind.is_roce != last->is_roce || kind.is_copy != last->is_copy)
		forget_sources(counters);
	counters->kind = kind;
}

int counters_plan(struct counters *counters)
{
	if (counters->planned)
		return 0;
	table_sort(&counters->all, by_name);
	vec_each(counter, &counters->all)
		plan_counter(counters, counter);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if ((metrics[id].scope == SCOPE_COMMON || id == DEVICE_FIRMWARE_ERRORS) &&
		    plan_common(counters, id))
			return -ENOMEM;
	counters->needs_driver = false;
	vec_each(counter, &counters->all)
		counters->needs_driver |= counter->needed && counter->origin == FROM_DRIVER;
	counters->downs = counters_find(counters, link_error_names[LINK_DOWNED]);
	counters->recoveries = counters_find(counters, link_error_names[LINK_RECOVERY]);
	counters->planned = true;
	return 0;
}

void counters_begin_poll(struct counters *counters, bool is_slow_poll)
{
	struct counter *probe = NULL;
	bool is_any_read = false;

	counters->has_news = counters->has_errors = false;
	is_slow_poll |= counters->polls_after_clear > 0;
	counters->polls_after_clear -= counters->polls_after_clear > 0;
	vec_each(counter, &counters->all) {
		bool may_stand = counter->polls_standing++ < counter->most_polls_standing;

		counter->stands = !counter->busy_polls && !is_slow_poll &&
				  (counter->error || (may_stand && counter->present));
		counter->present &= counter->stands;
		counter->has_moved = false;
		counter->busy_polls -= counter->busy_polls > 0;
		is_any_read |= counter->needed && !counter->stands;
		if (counter->needed && counter->stands && (!probe || !is_vital(probe)))
			probe = counter;
	}
	/* One read shows that the adapter still answers, or that its vital counters are back. */
	if (probe && (!is_any_read || is_vital(probe)))
		probe->stands = probe->present = false;
}

bool counters_have_moved(const struct counters *counters, enum metric_id id)
{
	if (!counters->planned)
		return false;

	const struct derivation *common = counters_derivation(counters, id);
	const struct counter *counter =
		common ? common->terms.at[0] : counters_find(counters, metrics[id].name);

	return counter && counter->has_moved;
}

static bool has_counted(const struct counter *counter)
{
	return counter->present && counter->value;
}

/* Chooses between a counter that may be dead and its fallback, once either has seen traffic. */
static void settle(struct counters *counters, struct derivation *common)
{
	const struct counter *first = common->terms.at[0];

	if (!has_counted(first)) {
		bool is_dead = first->present || (first->error && !first->busy_polls);

		if (!is_dead || !has_counted(common->fallback))
			return;
		common->row++;
		common->terms.at[0] = common->fallback;
	}
	common->settled = true;
	common->fallback = NULL;
	counters->planned = false;
}

/* A total that stands has the time of its batch. */
static uint64_t time_of(const struct counter *counter)
{
	return counter->stands ? 0 : counter->time_ns;
}

static struct reading reading_of(const struct counter *counter)
{
	bool is_saturated = counter_is_saturated(counter);

	return (struct reading){ counter->metric,
				 counter->metric->kind == METRIC_GAUGE ? (double)counter->value
								       : NAN,
				 counter->value * counter->scale,
				 .time_ns = time_of(counter),
				 .is_saturated = is_saturated,
				 .is_flagged = is_saturated,
				 .is_hidden = !counter->shown };
}

static void report_common(const struct derivation *common, struct entity *entity)
{
	struct reading sum = { &metrics[common->row->common], NAN, .is_alias = true,
			       .is_hidden = !common->shown };

	for (size_t i = 0; i < common->terms.count; i++) {
		const struct counter *term = common->terms.at[i];

		if (is_unreadable(term->error))
			entity_add_unreadable(entity, sum.metric);
		if (!term->present)
			return;
		sum.total += term->value * common->row->scale;
		sum.time_ns = i ? sum.time_ns : time_of(term);
		sum.is_saturated |= counter_is_saturated(term);
		sum.is_flagged |= counter_is_saturated(term) && !term->shown;
	}
	entity_add_reading(entity, sum);
}

void counters_report(struct counters *counters, struct entity *entity)
{
	if (!arena_reserve(entity->arena, &entity->readings,
			   counters->derivations.count + counters->all.count + SPARE_READINGS))
		return;
	vec_each(common, &counters->derivations) {
		if (common->needed && common->fallback)
			settle(counters, common);
		/* With the fallback unread, a 0 may be that of a dead counter. */
		if (common->needed && (!common->fallback || common->fallback->present))
			report_common(common, entity);
	}
	vec_each(counter, &counters->all) {
		if (!counter->needed)
			continue;
		if (counter->present)
			entity->readings.at[entity->readings.count++] = reading_of(counter);
		else if (is_unreadable(counter->error))
			entity_add_unreadable(entity, counter->metric);
	}
}

void counters_free(struct counters *counters)
{
	vec_each(counter, &counters->all)
		kept_close(&counter->file);
	table_free(&counters->all);
	counters->last_taken = 0;
	forget_sources(counters);
}
