#include "derive/alerts/retries.h"

#include <inttypes.h>
#include <stdio.h>

#include "collect/port/ports.h"
#include "collect/res/retry_storm.h"
#include "derive/owners/members.h"

/* collectd cuts a message at 255 bytes. The two lists get this much of it. */
#define OCCUPANTS_LENGTH 90
#define PEERS_LENGTH 48

/* A job, the processes of one name outside any job, or a peer of one process. */
struct suspect {
	uint64_t key;
	char text[OCCUPANTS_LENGTH];
	uint64_t first_poll, last_poll;
	uint64_t error_poll; /* the last in which it had QPs in error */
};

typedef TABLE(struct suspect) suspect_table;

/* How likely it is that a suspect is what failed. */
enum suspicion {
	IN_ERROR,
	GONE,
	UNHARMED,
	CAME_LATER /* after the failure, so it is never named */
};

struct retry_watch {
	uint64_t device, poll;
	struct retry_storm storm;
	const struct metric *metric; /* this and the next two are of the rise that set .failed_ns */
	char port[NUMBER_SIZE];	     /* empty for a counter of the whole device */
	uint64_t failed_poll;
	bool is_raised;
	suspect_table occupants, peers;
};

/* One device in one poll. */
struct watcher {
	struct arena *arena;
	const struct device_usage *device;
	struct retry_watch *watch;
};

/* Returns the suspect the first time that this poll sees it, and otherwise NULL. */
static struct suspect *see_suspect(const struct watcher *self, suspect_table *table, uint64_t key,
				   bool is_in_error)
{
	struct suspect *suspect = table_get(table, key);
	uint64_t poll = self->watch->poll;

	self->arena->failed |= !suspect;
	if (suspect && is_in_error)
		suspect->error_poll = poll;
	if (!suspect || suspect->last_poll == poll)
		return NULL;
	suspect->first_poll = suspect->first_poll ? suspect->first_poll : poll;
	suspect->last_poll = poll;
	return suspect;
}

static void see_occupant(const struct watcher *self, const struct owner_res *res)
{
	const struct process_batch *process = res->owner->process;
	bool is_job = process && *process->job;
	const char *name = is_job ? process->job : member_key(res->owner, BY_NAME, self->arena);
	uint32_t uid = process ? process->status.uid : 0;
	struct suspect *occupant = see_suspect(self, &self->watch->occupants,
					       hash_mix(hash_mix(hash_text(name), is_job), uid),
					       res->count->qps_error);

	if (!occupant)
		return;

	const char *user = res->owner->user ? res->owner->user
					    : arena_printf(self->arena, "uid %" PRIu32, uid);

	snprintf(occupant->text, sizeof(occupant->text), "%s%s%s%s", is_job ? "job " : "", name,
		 process ? " of " : "", process ? user : "");
}

static void see_suspects(const struct watcher *self)
{
	const struct res_qps_batch *dump = self->device->dump;
	const struct res_pds_batch *pds =
		latest_batch(self->device->view->subject, &res_pds_collector);

	/* The kernel and the daemons are always there, so they are named only for QPs in error. */
	vec_each(res, &self->device->resources)
		if (owner_gets_traffic(res->owner) ? res_can_move_packets(res)
						   : res->count->qps_error != 0)
			see_occupant(self, res);
	for (size_t i = 0; dump && i < dump->connections.count; i++) {
		const struct connection *connection = &dump->connections.at[i];
		const struct endpoint *to = &connection->peer;

		if (!connection->is_in_error && !find_keyed(&pds->pd_owners, connection->owner))
			continue;

		uint64_t address = hash_bytes((const char *)to->address, sizeof(to->address));
		struct suspect *peer =
			see_suspect(self, &self->watch->peers, hash_mix(address, connection->owner),
				    connection->is_in_error);

		if (peer && !peer->text[0])
			endpoint_text(to, peer->text);
	}
}

static enum suspicion suspicion_of(const struct retry_watch *watch, const struct suspect *suspect)
{
	if (suspect->error_poll == watch->poll)
		return IN_ERROR;
	if (suspect->first_poll > watch->failed_poll)
		return CAME_LATER;
	return suspect->last_poll == watch->poll ? UNHARMED : GONE;
}

/* The likeliest first, as many as fit. Of the peers, only the likeliest kind is named. */
static const char *name_suspects(const struct watcher *self, const suspect_table *table)
{
	bool are_peers = table == &self->watch->peers;
	size_t room = are_peers ? PEERS_LENGTH : OCCUPANTS_LENGTH, left_out = 0;
	TABLE(uint64_t) named = { 0 };
	const char *list = "";

	for (enum suspicion each = 0; each < CAME_LATER && !(are_peers && *list); each++) {
		vec_each(suspect, table) {
			uint64_t key = hash_text(suspect->text);
			const char *gone = each == GONE && !are_peers ? " (gone)" : "";

			if (suspicion_of(self->watch, suspect) != each || table_find(&named, key))
				continue;
			self->arena->failed |= !table_get(&named, key);
			if (*list &&
			    (left_out ||
			     strlen(list) + 2 + strlen(suspect->text) + strlen(gone) > room))
				left_out++;
			else
				list = arena_printf(self->arena, "%s%s%s%s", list,
						    *list ? ", " : "", suspect->text, gone);
		}
	}
	table_free(&named);
	if (left_out)
		list = arena_printf(self->arena, "%s and %zu more", list, left_out);
	return *list ? arena_printf(self->arena, "; %s: %s", are_peers ? "peers" : "on it", list)
		     : "";
}

/* Is there a dump that began after the storm did? */
static bool has_dump_of_storm(const struct watcher *self)
{
	const struct res_qps_batch *dump = self->device->dump;

	return dump && dump->batch.started_ns >= self->watch->storm.failed_ns;
}

static const char *describe_storm(const struct watcher *self, const struct alert_target *target)
{
	const struct retry_watch *watch = self->watch;
	const char *errors = "";
	uint64_t qps = 0;

	if (has_dump_of_storm(self) && !self->device->dump->qps.error) {
		vec_each(count, &self->device->dump->qps.counts)
			qps += count->qps_error;
		errors = arena_printf(self->arena, "; QPs in error: %" PRIu64, qps);
	}
	return arena_printf(self->arena, "%s: %s +%" PRIu64 "%s%s%s",
			    alert_target_name(self->arena, target), watch->metric->name,
			    watch->storm.rise, name_suspects(self, &watch->occupants), errors,
			    name_suspects(self, &watch->peers));
}

static void follow_storm(struct retry_watch *watch, const struct device_view *view)
{
	const struct batch *ports = fresh_batch(view->subject, &ports_collector);
	const struct entity *where = view->entity;
	const struct reading *counter = retries_counter(where);
	uint64_t rise = counter ? counter->rise : 0;
	bool had_failed = watch->storm.failed_ns;

	vec_each(port, &view->ports) {
		const struct reading *of_port = retries_counter(*port);

		if (of_port && !rise) {
			where = *port;
			counter = of_port;
		}
		rise += of_port ? of_port->rise : 0;
	}
	/* A storm cannot end before its alert has been raised. */
	if (!ports || !counter || (had_failed && !watch->is_raised && !rise))
		return;
	retry_storm_follow(&watch->storm, counter, rise, ports->finished_ns);
	watch->is_raised &= watch->storm.failed_ns != 0;
	if (had_failed || !watch->storm.failed_ns)
		return;
	watch->metric = counter->metric;
	watch->failed_poll = watch->poll;
	text_copy(watch->port, sizeof(watch->port), where->keys[1] ? where->keys[1] : "");
}

static void watch_device(const struct watcher *self, struct alerts *alerts, uint64_t began_ns)
{
	struct retry_watch *watch = self->watch;
	const struct device_view *view = self->device->view;
	const struct res_qps_batch *dump = self->device->dump;

	see_suspects(self);
	/* With --since the first poll has rises too, but says nothing of who caused them. */
	if (watch->poll > 1)
		follow_storm(watch, view);

	struct alert_target target = { *watch->port ? ENTITY_PORT : ENTITY_DEVICE,
				       .keys = { view->entity->keys[0],
						 *watch->port ? watch->port : NULL } };

	if (watch->is_raised) {
		alert_keep(alerts, &target, watch->metric->name);
	} else if (watch->storm.failed_ns) {
		/* The dump that the storm has set off may outlast this poll. */
		if (dump && dump->qps.completed_ns && !has_dump_of_storm(self) &&
		    began_ns < watch->storm.failed_ns + DUMP_PATIENCE_NS)
			return;
		alert_raise(alerts, self->arena, &target,
			    (struct condition){ SEVERITY_WARNING, watch->metric,
						watch->metric->name,
						.text = describe_storm(self, &target) });
		watch->is_raised = !self->arena->failed;
	}
	if (self->arena->failed)
		return;
	table_drop(&watch->occupants, occupant, occupant->last_poll != watch->poll);
	table_drop(&watch->peers, peer, peer->last_poll != watch->poll);
}

static void free_watch(struct retry_watch *watch)
{
	table_free(&watch->occupants);
	table_free(&watch->peers);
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
		watch_device(&(struct watcher){ &snapshot->arena, device, watch }, alerts,
			     usage->began_ns);
	}
	table_drop(&watches->devices, watch, watch->poll != watches->poll, free_watch(watch));
}

void retry_watches_free(struct retry_watches *watches)
{
	vec_each(watch, &watches->devices)
		free_watch(watch);
	table_free(&watches->devices);
}
