#include "collect/res/qp_counters.h"

#include "collect/counters.h"

/* A dump skips live sets when others die during it, so a missing set is remembered for a while. */
#define MOST_MISSES 8

/* One run. */
struct set_reader {
	const struct input *in;
	const struct qp_counters_batch *previous;
	struct counters *names;
	struct owner_finder finder;
	struct keys by_pid; /* the ports that bind sets so */
	TABLE(struct qp_counter_set) sets;
	TABLE(struct owner_total) totals;
};

/* Keeps the ports that bind sets by pid. A driver without sets answers with an error. */
static void find_bound_ports(struct set_reader *reader)
{
	const struct input *in = reader->in;
	struct batch *out = reader->finder.out;
	struct keys ports = device_list_ports(&in->device, in->config, -ENOENT, &out->arena);

	vec_each(port, &ports) {
		bool by_pid;

		batch_check(out, nldev_binds_by_pid(in->socket, in->device.index, (uint32_t)*port,
						    &by_pid));
		if (by_pid)
			arena_add(&out->arena, &reader->by_pid, *port);
	}
}

static bool is_wanted(const struct set_reader *reader, const struct resource *set)
{
	if (!set->is_automatic ||
	    !config_wants_port(reader->in->config, reader->in->device.name, set->port))
		return false;
	/* A set with a QP type and no thread is bound by type alone, or has lost its thread. */
	return set->tid || !(set->has & HAS_TYPE) || find_keyed(&reader->by_pid, set->port) ||
	       find_keyed(&reader->previous->sets, set->id);
}

static int on_bound_qp(void *context, const struct resource *qp)
{
	struct qp_counter_set *set = context;

	arena_add(set->counters.arena, &set->lqpns, qp->id);
	return 0;
}

/* Set ids are reused at once, so a set is recognized by its QPs. */
static bool share_a_qp(const struct qp_counter_set *set, const struct qp_counter_set *before)
{
	vec_each(lqpn, &set->lqpns)
		if (find_keyed(&before->lqpns, *lqpn))
			return true;
	return !set->lqpns.count && !before->lqpns.count;
}

static int on_set(void *context, const struct resource *resource)
{
	struct set_reader *reader = context;

	if (!is_wanted(reader, resource) || table_find(&reader->sets, resource->id))
		return 0;
	if (reader->sets.count >= LIMIT_COUNTER_SETS)
		return -E2BIG;

	struct qp_counter_set *set = table_get(&reader->sets, resource->id);

	if (!set)
		return -ENOMEM;
	*set = (struct qp_counter_set){ resource->id, resource->port, resource->tid,
					.counters.arena = &reader->finder.out->arena };
	counters_begin_poll(reader->names, true);

	int err = resource_decode_list(resource->whole, RES_QP, on_bound_qp, set);

	keys_sort(&set->lqpns);
	if (!err)
		err = nldev_decode_counters(resource->whole, counters_take, reader->names);
	if (!err)
		err = counters_plan(reader->names);
	if (!err)
		counters_report(reader->names, &set->counters);
	return err;
}

static uint64_t value_before(const struct qp_counter_set *before, const struct reading *reading)
{
	for (size_t i = 0; before && i < before->counters.readings.count; i++)
		if (before->counters.readings.at[i].metric == reading->metric)
			return before->counters.readings.at[i].total;
	return 0;
}

/* The earlier reading of @set, unless its id has gone to another set since. */
static const struct qp_counter_set *predecessor(const struct set_reader *reader,
						const struct qp_counter_set *set)
{
	const struct qp_counter_set *before = find_keyed(&reader->previous->sets, set->id);

	if (!before || before->port != set->port || (set->tid && set->tid != before->tid))
		return NULL;
	if (share_a_qp(set, before))
		return before;
	vec_each(reading, &set->counters.readings)
		if (reading->total < value_before(before, reading))
			return NULL;
	return before->misses ? NULL : before;
}

static int keep_qp(void *out, const struct resource *qp)
{
	*(struct resource *)out = *qp;
	return 0;
}

static owner_id find_owner(struct set_reader *reader, const struct qp_counter_set *set,
			   const struct qp_counter_set *before)
{
	const struct input *in = reader->in;
	const struct res_pds_batch *pds = (const void *)in->after;
	struct resource qp = { .tid = set->tid };

	if (before && share_a_qp(set, before) && (before->owner != OWNER_UNKNOWN || !set->tid))
		return before->owner;
	/* The set's thread has left. A set has no PD, but its QPs have. */
	if (!set->tid && set->lqpns.count)
		batch_check(reader->finder.out,
			    resource_get_qp(in->socket, in->device.index, set->port,
					    (uint32_t)set->lqpns.at[0], keep_qp, &qp));
	return owner_find(&reader->finder, &qp, NULL, parent_among(&pds->pds.objects, &qp)).owner;
}

/* Adds what @set has counted since @before to its owner's totals. */
static int add_deltas(struct set_reader *reader, const struct qp_counter_set *set,
		      const struct qp_counter_set *before)
{
	vec_each(reading, &set->counters.readings) {
		if (reading->is_hidden)
			continue;

		uint64_t key = hash_mix(hash_mix(0, set->owner), (uintptr_t)reading->metric);
		uint64_t earlier = value_before(before, reading);
		/* A counter falls when it wraps, or on ionic when one of the set's QPs ends. */
		uint64_t delta = reading->total < earlier ? 0 : reading->total - earlier;
		const struct owner_total *last = find_keyed(&reader->previous->totals, key);
		struct owner_total *total = table_get(&reader->totals, key);

		if (!total)
			return -ENOMEM;
		if (!total->metric)
			*total = last ? *last
				      : (struct owner_total){
						key, hash_mix(key, reader->finder.out->started_ns),
						set->owner, .metric = reading->metric
					};
		total->total += delta;
		total->initial += reader->in->previous ? 0 : delta;
	}
	return 0;
}

static int remember_missing(struct set_reader *reader, const struct qp_counter_set *before)
{
	if (table_find(&reader->sets, before->id) || before->misses >= MOST_MISSES)
		return 0;

	struct qp_counter_set *set = table_get(&reader->sets, before->id);

	if (!set)
		return -ENOMEM;
	*set = *before;
	set->misses++;
	arena_copy_items(&reader->finder.out->arena, &set->counters.readings,
			 &before->counters.readings);
	arena_copy_items(&reader->finder.out->arena, &set->lqpns, &before->lqpns);
	return add_deltas(reader, set, before);
}

static int read_sets(struct set_reader *reader)
{
	const struct device_id *device = &reader->in->device;
	int err = 0;

	find_bound_ports(reader);
	/* A port keeps its mode while it has sets, so one wrong answer must not end them. */
	if (reader->by_pid.count || reader->previous->sets.count)
		err = resource_list(reader->in->socket, device->index, RES_COUNTER, on_set, reader);
	for (size_t i = 0; !err && i < reader->sets.count; i++) {
		struct qp_counter_set *set = &reader->sets.at[i];
		const struct qp_counter_set *before = predecessor(reader, set);

		set->owner = find_owner(reader, set, before);
		err = add_deltas(reader, set, before);
	}
	for (size_t i = 0; !err && i < reader->previous->sets.count; i++)
		err = remember_missing(reader, &reader->previous->sets.at[i]);
	return err;
}

static int collect_qp_counters(void *state, const struct input *in, struct batch *out)
{
	static const struct qp_counters_batch nothing;
	struct qp_counters_batch *batch = (struct qp_counters_batch *)out;
	struct set_reader reader = { in, in->previous ? (const void *)in->previous : &nothing,
				     .names = state, .finder = owner_finder_begin(in, out) };

	reader.names->env = in->env;
	reader.names->purpose = FOR_QP_COUNTERS;

	int err = read_sets(&reader);

	owner_finder_end(&reader.finder);
	res_note_error(&reader.finder, RES_COUNTER, err);
	arena_copy_items(&out->arena, &batch->sets, &reader.sets);
	arena_copy_items(&out->arena, &batch->totals, &reader.totals);
	vec_sort(&batch->sets, compare_keys);
	vec_sort(&batch->totals, compare_keys);
	/* Sets belong to processes, so a device without one is not read until its PDs change. */
	if (!in->after->keys.count && !reader.sets.count)
		out->period_ns = cadence_ns(in->config, CADENCE_ONCE);
	table_free(&reader.sets);
	table_free(&reader.totals);
	return err;
}

static void free_qp_counters(void *state)
{
	counters_free(state);
}

static bool wants_qp_counters(const struct config *config)
{
	return config->wants_qp_counters;
}

const struct collector qp_counters_collector = {
	.name = "its QP counter sets",
	.per = PER_DEVICE,
	.after = &res_pds_collector,
	.needs_netlink = true,
	.patience_ns = LOOKUP_PATIENCE_NS,
	.state_size = sizeof(struct counters),
	.batch_size = sizeof(struct qp_counters_batch),
	.is_wanted = wants_qp_counters,
	.collect = collect_qp_counters,
	.free = free_qp_counters,
};
