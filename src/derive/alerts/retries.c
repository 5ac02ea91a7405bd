#include "derive/alerts/retries.h"

#include <inttypes.h>
#include <stdio.h>

#include "collect/port/port_sums.h"
#include "derive/owners/members.h"

/* collectd cuts a message at 255 bytes. The two lists get this much of it. */
#define OCCUPANTS_LENGTH 90
#define PEERS_LENGTH 48
#define LIST_SIZE 128
#define USER_SIZE 33

/* A job, or the processes of one name outside any job. */
struct occupant {
	uint64_t key;
	char job[JOB_ID_SIZE], name[PROCESS_NAME_SIZE], user[USER_SIZE];
	uint64_t first_poll, last_poll;
	bool has_qps_in_error; /* in this poll */
};

/* The rise that makes a storm a fault. */
struct alarm {
	uint64_t poll; /* 0 for none, and once it has been told */
	uint64_t time_ns, rise;
	const struct metric *metric;
	char port[NUMBER_SIZE]; /* empty for a counter of the whole device */
};

struct retry_watch {
	uint64_t device, poll;
	uint64_t last_rise_ns, last_rise_poll, storm_rise;
	struct alarm alarm;
	bool is_raised;
	TABLE(struct occupant) occupants;
	const struct res_dump_batch *earlier_dump; /* held, from the poll before any alarm */
};

/* One device in one poll. */
struct watcher {
	struct snapshot *snapshot;
	struct alerts *alerts;
	const struct usage *usage;
	const struct device_usage *device;
	struct retry_watch *watch;
};

static void see_occupant(const struct watcher *self, const struct owner_res *res)
{
	const struct owner *owner = res->owner;
	const struct process_batch *process = owner->process;
	const char *job = process ? process->job : "";
	const char *name = process ? process->stat.name : member_key(owner, BY_NAME, NULL);
	uint32_t uid = process ? process->status.uid : 0;
	struct occupant *occupant =
		table_get(&self->watch->occupants,
			  hash_mix(hash_mix(hash_text(*job ? job : name), !*job), uid));

	self->snapshot->arena.failed |= !occupant;
	if (!occupant)
		return;
	if (!occupant->first_poll) {
		occupant->first_poll = self->watch->poll;
		text_copy(occupant->job, sizeof(occupant->job), job);
		text_copy(occupant->name, sizeof(occupant->name), name);
		if (process)
			snprintf(occupant->user, sizeof(occupant->user), "uid %" PRIu32, uid);
	}
	if (owner->user && occupant->last_poll != self->watch->poll)
		text_copy(occupant->user, sizeof(occupant->user), owner->user);
	occupant->last_poll = self->watch->poll;
	occupant->has_qps_in_error |= res->count->qps_error != 0;
}

/* The kernel and the daemons are always there, so they are named only for their QPs in error. */
static void see_occupants(const struct watcher *self)
{
	vec_each(occupant, &self->watch->occupants)
		occupant->has_qps_in_error = false;
	vec_each(res, &self->device->resources)
		if (res->owner->id == OWNER_KERNEL || res->owner->is_ignored
			    ? res->count->qps_error != 0
			    : res_can_move_packets(res))
			see_occupant(self, res);
}

/* Where polls are far apart, a storm is over only once one of them has seen no rise. */
static bool storm_goes_on(const struct retry_watch *watch, uint64_t now_ns)
{
	return watch->last_rise_poll && (now_ns < watch->last_rise_ns + STORM_CALM_NS ||
					 watch->poll <= watch->last_rise_poll + 1);
}

static void see_counter(const struct watcher *self, const struct entity *entity)
{
	struct retry_watch *watch = self->watch;
	const struct reading *counter = retries_counter(entity);

	/* With --since the first poll has rises too, but says nothing of who caused them. */
	if (!counter || !counter->rise || watch->poll == 1)
		return;

	if (!storm_goes_on(watch, counter->time_ns))
		watch->storm_rise = 0;
	watch->storm_rise += counter->rise;
	watch->last_rise_ns = counter->time_ns;
	watch->last_rise_poll = watch->poll;
	if (watch->storm_rise < retries_to_fail(counter) || watch->alarm.poll || watch->is_raised)
		return;
	watch->alarm = (struct alarm){ watch->poll, counter->time_ns, watch->storm_rise,
				       .metric = counter->metric };
	text_copy(watch->alarm.port, sizeof(watch->alarm.port),
		  entity->keys[1] ? entity->keys[1] : "");
}

/* Items with commas between them, as many as fit, and then the number of the rest. */
struct list {
	char text[LIST_SIZE];
	size_t most_length, left_out;
};

static void list_add(struct list *list, const char *item)
{
	size_t length = strlen(list->text);

	if (length && (list->left_out || length + 2 + strlen(item) > list->most_length))
		list->left_out++;
	else
		snprintf(list->text + length, list->most_length + 1 - length, "%s%s",
			 length ? ", " : "", item);
}

static const char *list_text(struct arena *arena, const char *opening, const struct list *list)
{
	if (!list->text[0])
		return "";
	return list->left_out ? arena_printf(arena, "%s%s and %zu more", opening, list->text,
					     list->left_out)
			      : arena_printf(arena, "%s%s", opening, list->text);
}

/* How likely it is that something is what failed. */
enum suspicion {
	IN_ERROR,
	EXITED,
	UNHARMED,
	SUSPICIONS
};

static enum suspicion suspicion_of(const struct retry_watch *watch, const struct occupant *occupant)
{
	return occupant->has_qps_in_error	    ? IN_ERROR
	       : occupant->last_poll != watch->poll ? EXITED
						    : UNHARMED;
}

static const char *name_occupants(const struct watcher *self)
{
	const struct retry_watch *watch = self->watch;
	struct list list = { .most_length = OCCUPANTS_LENGTH };

	for (enum suspicion suspicion = 0; suspicion < SUSPICIONS; suspicion++) {
		vec_each(occupant, &watch->occupants) {
			char item[MESSAGE_SIZE];

			if (suspicion_of(watch, occupant) != suspicion ||
			    (occupant->first_poll > watch->alarm.poll && suspicion != IN_ERROR))
				continue;
			snprintf(item, sizeof(item), "%s%s%s%s%s", *occupant->job ? "job " : "",
				 *occupant->job ? occupant->job : occupant->name,
				 *occupant->user ? " of " : "", occupant->user,
				 suspicion == EXITED ? " (gone)" : "");
			list_add(&list, item);
		}
	}
	return list_text(&self->snapshot->arena, "; on it: ", &list);
}

static bool is_on_device(const struct watcher *self, owner_id id)
{
	const struct res_pds_batch *pds =
		latest_batch(self->device->view->subject, &res_pds_collector);

	return pds && find_keyed(&pds->pd_owners, id);
}

static void list_peers(const struct watcher *self, const struct res_dump_batch *dump,
		       enum suspicion wanted, struct list *list)
{
	TABLE(uint64_t) named = { 0 };

	for (size_t i = 0; dump && i < dump->details.connections.count; i++) {
		const struct connection *connection = &dump->details.connections.at[i];
		enum suspicion suspicion = connection->is_in_error		   ? IN_ERROR
					   : is_on_device(self, connection->owner) ? UNHARMED
										   : EXITED;
		char text[ENDPOINT_TEXT_SIZE];
		size_t known = named.count;

		if (!connection->owner || suspicion != wanted)
			continue;
		self->snapshot->arena.failed |=
			!table_get(&named, hash_text(endpoint_text(&connection->peer, text)));
		if (named.count != known)
			list_add(list, text);
	}
	table_free(&named);
}

/* Those of the QPs in error; else of the owners that have gone; else all. */
static const char *name_peers(const struct watcher *self)
{
	struct list list = { .most_length = PEERS_LENGTH };

	for (enum suspicion suspicion = 0; suspicion < SUSPICIONS && !list.text[0]; suspicion++) {
		list_peers(self, self->device->dump, suspicion, &list);
		if (!list.text[0] && suspicion != IN_ERROR)
			list_peers(self, self->watch->earlier_dump, suspicion, &list);
	}
	return list_text(&self->snapshot->arena, "; peers: ", &list);
}

static bool has_looked_since(const struct res_dump_batch *dump, uint64_t time_ns)
{
	return dump && dump->batch.started_ns >= time_ns;
}

static const char *count_errors(const struct watcher *self)
{
	const struct res_dump_batch *dump = self->device->dump;
	uint64_t qps = 0;

	if (!has_looked_since(dump, self->watch->alarm.time_ns) || !dump->qps.completed_ns ||
	    dump->qps.error)
		return "";
	vec_each(count, &dump->qps.counts)
		qps += count->qps_error;
	return arena_printf(&self->snapshot->arena, "; QPs in error: %" PRIu64, qps);
}

static struct alert_target target_of(const struct watcher *self)
{
	const char *port = self->watch->alarm.port;

	return (struct alert_target){ *port ? ENTITY_PORT : ENTITY_DEVICE,
				      .keys = { self->device->view->entity->keys[0],
						*port ? port : NULL } };
}

static void raise_alarm(const struct watcher *self)
{
	const struct alarm *alarm = &self->watch->alarm;
	struct alert_target target = target_of(self);
	struct arena *arena = &self->snapshot->arena;
	const char *text =
		arena_printf(arena, "%s: %s +%" PRIu64 "%s%s%s", alert_target_name(arena, &target),
			     alarm->metric->name, alarm->rise, name_occupants(self),
			     count_errors(self), name_peers(self));

	alert_raise(self->alerts, arena, &target,
		    (struct condition){ SEVERITY_WARNING, alarm->metric, alarm->metric->name,
					.text = text });
}

/* The dump that the rise has set off may outlast this poll. */
static bool awaits_dump(const struct watcher *self)
{
	const struct res_dump_batch *dump = self->device->dump;
	uint64_t time_ns = self->watch->alarm.time_ns;

	return dump && dump->qps.completed_ns && !has_looked_since(dump, time_ns) &&
	       self->usage->began_ns < time_ns + DUMP_PATIENCE_NS;
}

static void watch_device(const struct watcher *self)
{
	struct retry_watch *watch = self->watch;
	struct alert_target target = target_of(self);
	bool was_raised = watch->is_raised;

	watch->is_raised &= storm_goes_on(watch, self->usage->began_ns);
	if (watch->is_raised)
		alert_keep(self->alerts, &target, watch->alarm.metric->name);
	see_occupants(self);
	vec_each(port, &self->device->view->ports)
		see_counter(self, *port);
	see_counter(self, self->device->view->entity);
	/* A new storm waits for the poll after the last one's OKAY. */
	if (watch->alarm.poll && (was_raised || awaits_dump(self)))
		return;
	if (watch->alarm.poll)
		raise_alarm(self);
	if (self->snapshot->arena.failed)
		return;
	watch->is_raised |= watch->alarm.poll != 0;
	watch->alarm.poll = 0;
	table_drop(&watch->occupants, occupant, occupant->last_poll != watch->poll);

	const struct res_dump_batch *dump = self->device->dump;

	batch_release((const struct batch *)watch->earlier_dump);
	watch->earlier_dump = dump && dump->details.connections.count
				      ? (const void *)batch_hold(&dump->batch)
				      : NULL;
}

static void free_watch(struct retry_watch *watch)
{
	table_free(&watch->occupants);
	batch_release((const struct batch *)watch->earlier_dump);
}

void derive_retries(struct snapshot *snapshot, const struct usage *usage,
		    struct retry_watches *watches, struct alerts *alerts)
{
	if (snapshot->arena.failed)
		return;
	watches->poll++;
	vec_each(device, &usage->devices) {
		struct retry_watch *watch =
			table_get(&watches->devices, device->view->subject->key);

		snapshot->arena.failed |= !watch;
		if (!watch)
			return;
		watch->poll = watches->poll;
		watch_device(&(struct watcher){ snapshot, alerts, usage, device, watch });
	}
	table_drop(&watches->devices, watch, watch->poll != watches->poll, free_watch(watch));
}

void retry_watches_free(struct retry_watches *watches)
{
	vec_each(watch, &watches->devices)
		free_watch(watch);
	table_free(&watches->devices);
}
