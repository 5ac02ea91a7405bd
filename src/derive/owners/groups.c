#include "derive/owners/groups.h"

#include "derive/owners/held_devices.h"
#include "derive/owners/members.h"
#include "derive/owners/packets.h"
#include "derive/owners/traffic.h"

/* A device may sit out a poll while it is renamed, and its totals must not then count twice. */
#define POLLS_OF_CREDIT 8

/* An owner that holds objects, with the key of its group. */
struct keyed_owner {
	const char *key;
	const struct owner *owner;
};

static int by_key(const void *a, const void *b)
{
	return strverscmp(((const struct group *)a)->key, ((const struct group *)b)->key);
}

static int by_owners_key(const void *a, const void *b)
{
	return strverscmp(((const struct keyed_owner *)a)->key,
			  ((const struct keyed_owner *)b)->key);
}

/* Most QPs first, then by pid or key. */
static int by_size(const void *a, const void *b)
{
	const struct group *x = a, *y = b;

	return x->qps != y->qps ? ORDER(y->qps, x->qps) : by_key(x, y);
}

/*
 * Finds @key among the first @sorted groups, or adds its group. The text decides, since users could
 * choose keys with equal hashes. NULL when memory is short. Adding a group may move the others.
 */
static struct group *get_group(const struct grouper *self, size_t sorted, const char *key)
{
	struct groups *groups = self->groups;
	struct group *group = sorted ? bsearch(&(struct group){ .key = (char *)key },
					       groups->all.at, sorted, sizeof(*group), by_key)
				     : NULL;

	if (!group && (group = table_get(&groups->all, ++groups->last_id))) {
		group->key = strdup(key);
		group->is_shown = group->is_special = key_is_special(key);
		row_begin(&group->total, self->arena);
	}
	self->arena->failed |= !group || !group->key;
	return self->arena->failed ? NULL : group;
}

static void enlist(const struct grouper *self, struct group *group, const struct owner *owner)
{
	/* A process that got an old pid must not inherit what was counted under it. */
	if (self->grouping == BY_PID && !group->is_special && group->process != owner->id) {
		group->process = owner->id;
		group->id = ++self->groups->last_id;
		group->total.counters.count = 0;
		vec_each(row, &group->devices)
			row->counters.count = 0;
	}
	group->has_members = true;
	group->qps += owner->qps;
	membership_of(self, owner)->group_id = group->id;
}

/* Puts each owner in its group. Returns the id of _other, which exists in every poll. */
static uint64_t enlist_owners(const struct grouper *self)
{
	VEC(struct keyed_owner) owners = { 0 };
	size_t sorted = self->groups->all.count;

	vec_each(owner, &self->usage->owners) {
		const char *key = owner->holds_objects
					  ? member_key(owner, self->grouping, self->arena)
					  : NULL;

		*membership_of(self, owner) = (struct membership){ 0 };
		if (key)
			arena_add(self->arena, &owners, (struct keyed_owner){ key, owner });
	}
	vec_sort(&owners, by_owners_key);
	table_sort(&self->groups->all, by_key);

	struct group *group = get_group(self, sorted, KEY_OTHER);
	uint64_t other_id = group ? group->id : 0;

	vec_each(each, &owners) {
		if (group && strcmp(group->key, each->key) != 0)
			group = get_group(self, sorted, each->key);
		if (group)
			enlist(self, group, each->owner);
	}
	return other_id;
}

/* Free places go to the largest groups that wait. None is pushed out, or series would flicker. */
static void admit(const struct grouper *self, uint64_t other_id)
{
	struct groups *groups = self->groups;
	size_t shown = 0;
	uint64_t other_qps = 0;

	table_sort(&groups->all, by_size);
	vec_each(group, &groups->all)
		shown += (group->has_members || group->was_owed) && group->is_shown &&
			 !group->is_special;
	vec_each(group, &groups->all) {
		if (group->has_members && !group->is_shown && shown++ < self->config->max_groups)
			group->is_shown = true;
		other_qps += group->is_shown ? 0 : group->qps;
	}
	table_find(&groups->all, other_id)->qps = other_qps;
}

/* Leaves the groups in the order in which they are reported. */
static void form_groups(const struct grouper *self)
{
	struct groups *groups = self->groups;
	uint64_t other_id = enlist_owners(self);

	if (self->arena->failed)
		return;
	admit(self, other_id);
	table_sort(&groups->all, self->grouping == BY_PID ? by_size : by_key);
	vec_each(owner, &self->usage->owners) {
		struct membership *member = membership_of(self, owner);

		member->shown = table_find(&groups->all, member->group_id);
		if (member->shown && !member->shown->is_shown)
			member->shown = table_find(&groups->all, other_id);
	}
}

/* A counter set may be read before its process has a group. Its counts are credited once it has. */
static void credit_qp_counters(const struct grouper *self, const struct device_usage *device)
{
	uint64_t time_ns = device->qp_counters->batch.finished_ns;

	vec_each(total, &device->qp_counters->totals) {
		struct group *group =
			shown_group(self, find_keyed(&self->usage->owners, total->owner));
		struct qp_counter_credit *given =
			table_get(&self->groups->credits,
				  hash_mix(device->view->subject->key, total->serial));

		self->arena->failed |= !given;
		if (!given)
			return;

		uint64_t initial = given->time_ns ? 0 : total->initial;
		uint64_t amount = total->total - given->amount - initial;
		double rate = amount ? (double)amount / ns_to_seconds(time_ns - given->time_ns) : 0;

		given->poll = self->groups->poll;
		if (group && grouper_credit(self, group, device,
					    (struct delta){ total->metric, amount, initial, time_ns,
							    .rate = rate }))
			*given = (struct qp_counter_credit){ given->key, total->total, time_ns,
							     given->poll };
	}
}

static void add_owner_res(struct group_row *row, const struct device_usage *device,
			  const struct owner_res *res)
{
	row->is_present = true;
	row->qp_counters_lag |= device->qp_counters && device->qp_counters->totals.count &&
				!device->qp_counters_are_fresh;
	member_add_objects(&row->entity, res->count);
}

static void add_device(const struct grouper *self, const struct device_usage *device)
{
	vec_each(res, &device->resources) {
		struct group *group = shown_group(self, res->owner);

		if (group)
			each_row(row, self, group, device)
				add_owner_res(row, device, res);
	}
	if (device->qp_counters)
		credit_qp_counters(self, device);

	struct device_attribution *attribution =
		table_get(&self->groups->attributions, device->view->subject->key);

	self->arena->failed |= !attribution;
	if (!attribution)
		return;
	attribution->poll = self->groups->poll;
	attribute_packets(self, device, attribution);
	attribute_traffic(self, device, attribution);
}

/* A sum without the member whose /proc files hang would be wrong, so it is left out. */
static void add_processes(const struct grouper *self)
{
	vec_each(owner, &self->usage->owners) {
		struct group *group = owner->process ? shown_group(self, owner) : NULL;

		if (group) {
			entity_sum_gauge(&group->total.entity, GROUP_PROCESSES, 1);
			group->has_stale_member |= !owner->is_fresh;
			group->member = group->member ? group->member : owner;
			group->has_several_users |=
				owner->process->status.uid != group->member->process->status.uid;
		}
	}
	vec_each(owner, &self->usage->owners) {
		struct group *group = owner->process ? shown_group(self, owner) : NULL;

		if (group && !group->has_stale_member)
			member_add_process(&group->total.entity, self->usage, owner, &group->gpus);
	}
}

static int by_device(const void *a, const void *b)
{
	return strverscmp(((const struct group_row *)a)->device,
			  ((const struct group_row *)b)->device);
}

static void report_group(struct snapshot *snapshot, const struct grouper *self, struct group *group)
{
	const struct owner *owner = find_keyed(&self->usage->owners, group->process);
	const struct owner *member = group->is_special ? NULL : group->member;
	const char *key = arena_text(self->arena, group->key);
	struct entity *entity = row_report(&group->total, snapshot, ENTITY_GROUP);

	entity->grouping = self->grouping;
	entity->keys[0] = key;
	if (self->grouping != BY_PID) {
		entity_add_text(entity, "group_by", grouping_names[self->grouping]);
		entity_add_label(entity, (struct label){ .name = "key", .text = key });
		if (member && self->grouping == BY_JOB && !group->has_several_users)
			entity_add_text(entity, "user", member->user);
		if (member && self->grouping == BY_POD)
			member_name_pod(entity, member);
	} else if (owner) {
		member_describe(entity, owner, group->gpus);
	} else if (group->process) {
		entity_add_number(entity, "pid", owner_pid(group->process));
	} else {
		entity_add_text(entity, "name", key);
	}
	table_sort(&group->devices, by_device);
	vec_each(row, &group->devices) {
		if (!row_is_due(row))
			continue;
		entity = row_report(row, snapshot, ENTITY_GROUP_DEVICE);
		entity->grouping = self->grouping;
		entity->keys[0] = key;
		entity->keys[1] = arena_text(self->arena, row->device);
		entity_add_text(entity, "device", entity->keys[1]);
	}
}

static void free_group(struct group *group)
{
	vec_each(row, &group->devices)
		row_free(row);
	table_free(&group->devices);
	row_free(&group->total);
	free(group->key);
}

static void free_attribution(struct device_attribution *attribution)
{
	table_free(&attribution->groups);
	table_free(&attribution->psn_totals);
}

/* A group or row that is neither present nor owed its last bytes has had its last report. */
static void forget_departed(struct groups *groups)
{
	vec_each(group, &groups->all) {
		group->was_owed = row_is_owed(&group->total);
		table_drop(&group->devices, row,
			   !row->is_present && !row_is_owed(row) && !group->was_owed,
			   row_free(row));
	}
	table_drop(&groups->all, group,
		   !group->has_members && !group->total.is_present && !group->was_owed,
		   free_group(group));
	table_drop(&groups->attributions, attribution, attribution->poll != groups->poll,
		   free_attribution(attribution));
	table_drop(&groups->credits, given, given->poll + POLLS_OF_CREDIT < groups->poll);
}

void derive_groups(struct snapshot *snapshot, const struct config *config,
		   const struct usage *usage, enum grouping grouping, struct groups *groups)
{
	struct arena *arena = &snapshot->arena;
	struct membership *members = arena_alloc(arena, usage->owners.count * sizeof(*members));
	struct grouper self = { arena, config, usage, grouping, groups, members };

	groups->poll++;
	/* The last poll may have run out of memory for a key. */
	table_drop(&groups->all, group, !group->key);
	vec_each(group, &groups->all) {
		group->has_members = group->has_stale_member = group->has_several_users = false;
		group->member = NULL;
		group->busiest_rate = 0;
		group->qps = group->gpus = 0;
		group->last_opened = group->last_credited = NULL;
		row_begin(&group->total, arena);
		vec_each(row, &group->devices)
			row_begin(row, arena);
	}
	if (!arena->failed)
		form_groups(&self);
	if (arena->failed)
		return;
	vec_each(device, &usage->devices)
		add_device(&self, device);
	add_held_devices(&self);
	add_processes(&self);
	vec_each(group, &groups->all)
		if (group->is_shown && row_is_due(&group->total) && !arena->failed)
			report_group(snapshot, &self, group);
	if (!arena->failed)
		forget_departed(groups);
}

void groups_free(struct groups *groups)
{
	vec_each(group, &groups->all)
		free_group(group);
	table_free(&groups->all);
	vec_each(attribution, &groups->attributions)
		free_attribution(attribution);
	table_free(&groups->attributions);
	table_free(&groups->credits);
}
