#include "report/groups.h"

#include <string.h>

#include "base/text.h"
#include "report/members.h"
#include "report/row.h"

struct group {
	char *key;
	uint64_t serial; /* never that of another group, not even of one with the same key */
	bool is_special, is_shown;
	owner_id process; /* when grouping by pid */

	bool has_members; /* in this poll */
	uint64_t qps;

	struct row total;
	VEC(struct row) devices;
	size_t cursor; /* in .devices: holdings come in the same order on every poll */
};

/* One grouping in one poll. */
struct census {
	struct scene *scene;
	const struct config *config;
	enum grouping grouping;
	struct groups *groups;
	size_t other; /* the position of _other, if anybody is in it */
};

static void group_free(struct group *group)
{
	vec_each(row, &group->devices)
		row_free(row);
	vec_free(&group->devices);
	row_free(&group->total);
	free(group->key);
}

void groups_free(struct groups *groups)
{
	vec_each(group, &groups->all)
		group_free(group);
	vec_free(&groups->all);
	map_free(&groups->by_key);
	map_free(&groups->by_owner);
}

/* The map key under which @key is or would go. Keys of equal hash take those that follow. */
static uint64_t place_of(const struct groups *groups, const char *key)
{
	uint64_t place = hash_text(key), position;

	while ((position = map_get(&groups->by_key, place)) &&
	       strcmp(groups->all.at[position - 1].key, key) != 0)
		place++;
	return place;
}

static void begin(struct groups *groups)
{
	map_clear(&groups->by_key);
	map_clear(&groups->by_owner);
	for (size_t i = 0; i < groups->all.count; i++) {
		struct group *group = &groups->all.at[i];

		map_put(&groups->by_key, place_of(groups, group->key), i + 1);
		group->has_members = false;
		group->qps = 0;
		row_begin(&group->total);
		vec_each(row, &group->devices)
			row_begin(row);
	}
}

/* Returns the group's position from 1, or 0 when memory is short. */
static size_t find_or_add(struct groups *groups, const char *key)
{
	uint64_t place = place_of(groups, key), position = map_get(&groups->by_key, place);

	if (position)
		return (size_t)position;

	struct group group = { strdup(key), ++groups->last_serial,
			       .is_special = key_is_special(key) };

	group.is_shown = group.is_special;
	row_begin(&group.total);
	if (group.key && vec_add(&groups->all, group) == 0) {
		if (map_put(&groups->by_key, place, groups->all.count) == 0)
			return groups->all.count;
		groups->all.count--;
	}
	free(group.key);
	return 0;
}

/* A process that got an old pid must not inherit what was counted under it. */
static void start_afresh(struct groups *groups, struct group *group, owner_id process)
{
	group->process = process;
	group->serial = ++groups->last_serial;
	group->total.counters.count = 0;
	vec_each(row, &group->devices)
		row->counters.count = 0;
}

static int enlist(struct census *census, const struct holding *holding)
{
	struct groups *groups = census->groups;
	size_t position = (size_t)map_get(&groups->by_owner, holding->owner);
	char buffer[MEMBER_KEY_SIZE];

	if (!position)
		position = find_or_add(groups, member_key(census->scene, census->grouping,
							  holding->owner, buffer));
	if (!position || map_put(&groups->by_owner, holding->owner, position))
		return -ENOMEM;

	struct group *group = &groups->all.at[position - 1];

	if (census->grouping == BY_PID && !group->is_special && group->process != holding->owner)
		start_afresh(groups, group, holding->owner);
	group->has_members = true;
	group->qps += holding->count[HELD(GROUP_QP)];
	return 0;
}

/* Most QPs first, then by pid or key. */
static int by_size(const void *a, const void *b)
{
	const struct group *x = *(struct group *const *)a, *y = *(struct group *const *)b;

	return x->qps != y->qps ? ORDER(y->qps, x->qps) : text_natural_order(x->key, y->key);
}

static int by_key(const void *a, const void *b)
{
	return text_natural_order((*(struct group *const *)a)->key,
				  (*(struct group *const *)b)->key);
}

/* Lists the groups in @arena, sorted. NULL when memory is short. */
static struct group **sorted(const struct groups *groups, struct arena *arena,
			     int (*compare)(const void *, const void *))
{
	struct group **list = arena_alloc(arena, groups->all.count * sizeof(struct group *));

	for (size_t i = 0; list && i < groups->all.count; i++)
		list[i] = &groups->all.at[i];
	if (list)
		qsort(list, groups->all.count, sizeof(struct group *), compare);
	return list;
}

/* Free places go to the largest of those waiting. Nobody is pushed out, or series would flicker. */
static int admit(struct census *census, struct arena *arena)
{
	struct groups *groups = census->groups;
	size_t shown = 0, waiting = 0;

	vec_each(group, &groups->all) {
		shown += group->has_members && group->is_shown && !group->is_special;
		waiting += group->has_members && !group->is_shown;
	}

	struct group **list = waiting ? sorted(groups, arena, by_size) : NULL;

	for (size_t i = 0; list && i < groups->all.count && shown < census->config->max_groups;
	     i++) {
		if (list[i]->has_members && !list[i]->is_shown) {
			list[i]->is_shown = true;
			shown++;
			waiting--;
		}
	}
	census->other = waiting && list ? find_or_add(groups, KEY_OTHER) : 0;
	return waiting && !census->other ? -ENOMEM : 0;
}

static struct group *own_group(const struct census *census, owner_id owner)
{
	uint64_t position = map_get(&census->groups->by_owner, owner);

	return position ? &census->groups->all.at[position - 1] : NULL;
}

/* The group under which an owner is reported; NULL for one that holds nothing now. */
static struct group *shown_group(const struct census *census, owner_id owner)
{
	struct group *group = own_group(census, owner);

	return !group || group->is_shown ? group : &census->groups->all.at[census->other - 1];
}

static struct row *device_row(struct group *group, const char *device)
{
	for (size_t tries = group->devices.count; tries; tries--, group->cursor++) {
		group->cursor %= group->devices.count;
		if (strcmp(group->devices.at[group->cursor].device, device) == 0)
			return &group->devices.at[group->cursor];
	}

	struct row row = { .device = strdup(device) };

	row_begin(&row);
	if (!row.device || vec_add(&group->devices, row)) {
		free(row.device);
		return NULL;
	}
	group->cursor = group->devices.count - 1;
	return vec_last(&group->devices);
}

static int credit(const struct census *census, const struct device *device, struct gain gain)
{
	struct group *group = shown_group(census, gain.owner);

	if (!group)
		return 0;
	if (census->config->group_devices == YES) {
		struct row *row = device_row(group, device->id.name);

		/* Making room in the total first, so that both get the gain or neither does. */
		if (!row || row_add_gain(&group->total, (struct gain){ .metric = gain.metric }) ||
		    row_add_gain(row, gain))
			return -ENOMEM;
	}
	return row_add_gain(&group->total, gain);
}

static int credit_bytes(const struct census *census, const struct device *device, owner_id owner,
			bool is_sole)
{
	int err = 0;

	for (enum direction direction = TX; !err && direction < DIRECTIONS; direction++) {
		enum metric_id id = GROUP_EXCLUSIVE_TX_BYTES + direction;

		if (census->config->wanted[id] && device->counts_bytes[direction])
			err = credit(census, device,
				     (struct gain){ owner, &metrics[id],
						    is_sole ? device->moved_bytes[direction] : 0,
						    false });
	}
	return err;
}

static bool is_fresh(const struct census *census, const struct owners_batch *owners)
{
	return owners->batch.started_ns >= census->scene->began_ns;
}

/* A member of the device's only user-space group at the last look, or 0 if in doubt. */
static owner_id sole_owner(const struct census *census, const struct device *device)
{
	const struct owners_batch *owners = device->owners;
	owner_id sole = 0;

	if (!owners->is_current || !scene_ports(census->scene, device))
		return 0;
	vec_each(holding, &owners->holdings) {
		if (holding->owner == OWNER_KERNEL)
			continue;
		if (!scene_process(census->scene, holding->owner) ||
		    (sole && own_group(census, sole) != own_group(census, holding->owner)))
			return 0;
		sole = holding->owner;
	}
	return sole;
}

static int add_holding(const struct census *census, const struct device *device,
		       const struct holding *holding, bool bytes_lag)
{
	const struct owners_batch *owners = device->owners;
	struct group *group = shown_group(census, holding->owner);
	bool sets_lag = owners->has_sets && !(owners->has_read_sets && is_fresh(census, owners));

	row_add_holding(&group->total, holding, owners->known);
	group->total.sets_lag |= sets_lag;
	group->total.bytes_lag |= bytes_lag;
	if (census->config->group_devices == YES) {
		struct row *row = device_row(group, device->id.name);

		if (!row)
			return -ENOMEM;
		row_add_holding(row, holding, owners->known);
		row->sets_lag = sets_lag;
		row->bytes_lag = bytes_lag;
	}
	/* Its exclusive bytes are a series from the start, even while they stay at 0. */
	return scene_process(census->scene, holding->owner)
		       ? credit_bytes(census, device, holding->owner, false)
		       : 0;
}

static int add_device(const struct census *census, struct device *device)
{
	const struct owners_batch *owners = device->owners;
	uint64_t *next_gain = &device->next_gain[census->grouping];
	uint64_t *sole_group = &device->sole_group[census->grouping];
	owner_id sole = sole_owner(census, device);
	uint64_t serial = sole ? own_group(census, sole)->serial : 0;
	/* While a dump keeps us from looking, the interval goes on until we can, within reason. */
	bool defers = sole && serial == *sole_group && !is_fresh(census, owners) &&
		      census->scene->began_ns - owners->batch.started_ns <
			      census->config->interval_ns + DUMP_PATIENCE_NS;
	int err = 0;

	for (size_t i = 0; !err && i < owners->holdings.count; i++)
		err = add_holding(census, device, &owners->holdings.at[i], defers);
	while (!err && *next_gain < owners->first_gain + owners->gains.count) {
		err = credit(census, device, owners->gains.at[*next_gain - owners->first_gain]);
		if (!err)
			++*next_gain;
	}
	device->defers_bytes |= defers;
	if (!is_fresh(census, owners))
		serial = defers ? serial : 0;
	else if (!err && sole && serial == *sole_group)
		err = credit_bytes(census, device, sole, true);
	*sole_group = serial;
	return err;
}

static int count(struct census *census, struct arena *arena)
{
	struct scene *scene = census->scene;
	int err = 0;

	begin(census->groups);
	vec_each(device, &scene->devices.all)
		for (size_t i = 0; !err && device->owners && i < device->owners->holdings.count;
		     i++)
			err = enlist(census, &device->owners->holdings.at[i]);
	if (!err)
		err = admit(census, arena);
	vec_each(device, &scene->devices.all)
		if (!err && device->owners)
			err = add_device(census, device);
	for (size_t i = 0; !err && i < scene->owners.count; i++) {
		const struct process *process = scene_process(scene, scene->owners.at[i]);

		if (process)
			row_add_process(&shown_group(census, process->owner)->total, scene,
					process);
	}
	return err;
}

static int by_device(const void *a, const void *b)
{
	return text_natural_order(((const struct row *)a)->device, ((const struct row *)b)->device);
}

static void describe(struct report *report, const struct census *census, const struct group *group,
		     struct entity *entity)
{
	const struct process *process = scene_process(census->scene, group->process);

	if (census->grouping != BY_PID) {
		add_text(entity, "group_by", grouping_names[census->grouping]);
		add_label(entity, (struct label){ .name = "key", .text = entity->keys[0] });
	} else if (process) {
		member_describe(entity, report, census->scene, process, group->total.gpus);
	} else {
		add_text(entity, "name", entity->keys[0]);
	}
}

static void report_group(struct report *report, const struct census *census, struct group *group)
{
	const char *key = arena_text(&report->arena, group->key);
	struct entity *entity = row_report(&group->total, report, census->scene, PROCESS_LABELS);

	if (!entity)
		return;
	entity->grouping = census->grouping;
	entity->keys[0] = key;
	describe(report, census, group, entity);
	vec_sort(&group->devices, by_device);
	vec_each(row, &group->devices) {
		entity = row_report(row, report, census->scene, 1);
		if (!entity)
			return;
		entity->grouping = census->grouping;
		entity->keys[0] = key;
		entity->keys[1] = arena_text(&report->arena, row->device);
		add_text(entity, "device", entity->keys[1]);
	}
}

static void drop_departed(struct groups *groups)
{
	size_t kept = 0;

	vec_each(group, &groups->all) {
		size_t rows = 0;

		if (!group->has_members && !group->total.present) {
			group_free(group);
			continue;
		}
		vec_each(row, &group->devices) {
			if (row->present)
				group->devices.at[rows++] = *row;
			else
				row_free(row);
		}
		group->devices.count = rows;
		groups->all.at[kept++] = *group;
	}
	groups->all.count = kept;
}

void report_groups(struct report *report, struct scene *scene, enum grouping grouping,
		   struct groups *groups)
{
	struct census census = { scene, &scene->env->config, grouping, groups, 0 };

	if (count(&census, &report->arena)) {
		report->arena.failed = true;
		/* This interval was not credited, so the next must not take it for its start. */
		vec_each(device, &scene->devices.all)
			device->sole_group[grouping] = 0;
		return;
	}
	if (census.other)
		vec_each(group, &groups->all)
			groups->all.at[census.other - 1].qps += group->is_shown ? 0 : group->qps;

	struct group **list = sorted(groups, &report->arena, grouping == BY_PID ? by_size : by_key);

	for (size_t i = 0; list && i < groups->all.count; i++)
		if (list[i]->is_shown)
			report_group(report, &census, list[i]);
	if (!report->arena.failed)
		drop_departed(groups);
}
