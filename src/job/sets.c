#include "job/sets.h"

/* A dump skips live sets when others die during it, so a missing one is remembered for a while. */
#define MOST_MISSES 8

struct set {
	uint32_t id, port, tid;
	uint32_t witness;  /* one of its QPs */
	bool continues;	   /* it holds the witness of the last set with this id */
	bool owes_history; /* it is older than our first look, and has not been reported yet */
	unsigned misses;
	owner_id owner;
	struct samples samples;
};

struct reading {
	struct sets *sets;
	const struct sets_request *request;
	bool by_pid[LIMIT_PORTS + 2], any_by_pid;
	struct set_list now;
};

static void list_free(struct set_list *list)
{
	vec_free(&list->all);
	map_free(&list->by_id);
	arena_free(&list->arena);
}

static const struct set *list_find(const struct set_list *list, uint32_t id)
{
	uint64_t position = map_get(&list->by_id, id);

	return position ? &list->all.at[position - 1] : NULL;
}

/* Its samples must be in the list's arena. */
static int list_add(struct set_list *list, struct set set)
{
	if (list->arena.failed || vec_add(&list->all, set))
		return -ENOMEM;
	return map_put(&list->by_id, set.id, list->all.count);
}

static int ask_mode(void *context, uint32_t port)
{
	struct reading *reading = context;
	const struct sets_request *request = reading->request;
	const struct config *config = &request->attribution->env->config;
	int err = 0;

	/* A driver without sets answers with an error. */
	if (config_wants_port(config, request->device->name, port))
		err = nldev_binds_by_pid(request->socket, request->device->index, port,
					 &reading->by_pid[port]);
	reading->any_by_pid |= reading->by_pid[port];
	return is_shortage(err) ? err : 0;
}

struct witness_search {
	struct set *set;
	const struct set *before;
};

static int on_bound_qp(void *context, const struct resource *qp)
{
	const struct witness_search *search = context;

	search->set->continues |= search->before && qp->id == search->before->witness;
	if (!search->set->witness)
		search->set->witness = qp->id;
	return 0;
}

static bool is_wanted(const struct reading *reading, const struct resource *set)
{
	const struct sets_request *request = reading->request;

	if (!set->is_automatic || set->port >= LENGTH(reading->by_pid) ||
	    !config_wants_port(&request->attribution->env->config, request->device->name,
			       set->port))
		return false;
	/* One with a QP type and no thread is bound by type alone, or has lost its thread. */
	return set->tid || !(set->has & HAS_TYPE) || reading->by_pid[set->port] ||
	       list_find(&reading->sets->last, set->id);
}

static int on_set(void *context, const struct resource *resource)
{
	struct reading *reading = context;
	struct counters *counters = &reading->sets->counters;
	struct set_list *now = &reading->now;
	struct set set = { resource->id, resource->port, resource->tid, .owner = OWNER_UNKNOWN };

	if (!is_wanted(reading, resource) || list_find(now, set.id))
		return 0;
	if (now->all.count >= LIMIT_COUNTER_SETS)
		return -E2BIG;
	counters_forget_values(counters);

	int err = nldev_decode_counters(resource->whole, counters_take, counters);

	if (!err)
		err = resource_walk_set(
			resource, on_bound_qp,
			&(struct witness_search){ &set, list_find(&reading->sets->last, set.id) });
	if (err)
		return err;
	counters_plan(counters);
	set.samples = counters_sample(counters, &now->arena);
	return list_add(now, set);
}

struct qp_lookup {
	struct attribution *attribution;
	owner_id *owner;
};

static int on_witness(void *context, const struct resource *qp)
{
	const struct qp_lookup *lookup = context;

	return attribution_find(lookup->attribution, qp, lookup->owner);
}

static int find_owner(const struct sets_request *request, struct set *set, const struct set *before)
{
	if (before && set->continues && request->is_reported(request->context, before->owner) &&
	    (before->owner != OWNER_UNKNOWN || !set->tid)) {
		set->owner = before->owner;
		return 0;
	}

	int err = attribution_find(request->attribution,
				   &(struct resource){ .kind = RES_SET, .tid = set->tid },
				   &set->owner);

	/* Its thread has left. A set has no PD, but its QPs have. */
	if (!err && !set->tid)
		err = resource_get_qp(request->socket, request->device->index, set->port,
				      set->witness, on_witness,
				      &(struct qp_lookup){ request->attribution, &set->owner });
	return is_shortage(err) ? err : 0;
}

static uint64_t value_before(const struct set *before, const struct sample *sample, size_t position)
{
	if (position < before->samples.count &&
	    before->samples.at[position].metric == sample->metric)
		return before->samples.at[position].value;
	vec_each(earlier, &before->samples)
		if (earlier->metric == sample->metric)
			return earlier->value;
	return 0;
}

/* The set that @set is a later reading of, if its id has not gone to another since. */
static const struct set *predecessor(const struct set_list *last, const struct set *set)
{
	const struct set *before = list_find(last, set->id);

	if (!before || before->port != set->port || (set->tid && set->tid != before->tid) ||
	    (before->misses && !set->continues))
		return NULL;
	for (size_t i = 0; !set->continues && i < set->samples.count; i++)
		if (set->samples.at[i].value < value_before(before, &set->samples.at[i], i))
			return NULL;
	return before;
}

static int add_gains(struct reading *reading, struct set *set, struct gains *gains)
{
	const struct sets_request *request = reading->request;
	const struct set *before = predecessor(&reading->sets->last, set);
	int err = find_owner(request, set, before);
	bool is_reported = request->is_reported(request->context, set->owner);
	bool is_history = before ? before->owes_history : !reading->sets->has_looked;

	set->owes_history = is_history && !is_reported;
	for (size_t i = 0; !err && i < set->samples.count; i++) {
		struct sample *sample = &set->samples.at[i];
		uint64_t earlier = before ? value_before(before, sample, i) : 0;

		/* After a wrap, all that is certain is what it has counted since. */
		if (!is_reported)
			sample->value = earlier;
		else if (sample->shown)
			err = vec_add(gains, (struct gain){ set->owner, sample->metric,
							    sample->value - (sample->value < earlier
										     ? 0
										     : earlier),
							    is_history });
	}
	return err;
}

static int remember_missing(struct set_list *now, const struct set_list *last)
{
	int err = 0;

	vec_each(before, &last->all) {
		struct set set = *before;

		if (err || list_find(now, set.id) || ++set.misses > MOST_MISSES)
			continue;
		slice_copy(&now->arena, &set.samples, &before->samples);
		err = list_add(now, set);
	}
	return err;
}

int sets_read(struct sets *sets, const struct sets_request *request, struct gains *gains)
{
	struct reading reading = { .sets = sets, .request = request };
	size_t gains_before = gains->count;
	int err = device_each_port(request->device, ask_mode, &reading);

	/* A port keeps its mode while it has sets, so one wrong answer must not end them. */
	if (!err && (reading.any_by_pid || sets->last.all.count))
		err = resource_list(request->socket, request->device->index, RES_SET, on_set,
				    &reading);
	vec_each(set, &reading.now.all)
		if (!err)
			err = add_gains(&reading, set, gains);
	if (!err)
		err = remember_missing(&reading.now, &sets->last);
	sets->has_looked |= !err;
	list_free(err ? &reading.now : &sets->last);
	if (err)
		gains->count = gains_before;
	else
		sets->last = reading.now;
	return err;
}

void sets_free(struct sets *sets)
{
	counters_free(&sets->counters);
	list_free(&sets->last);
}
