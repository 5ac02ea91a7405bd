#include "derive/owners/traffic.h"

#include <math.h>
#include <sys/param.h>

enum credit_kind {
	CREDIT_NOTHING,
	CREDIT_EXCLUSIVE,
	CREDIT_SHARED
};

static void credit_reading(const struct grouper *self, struct group *group,
			   const struct device_usage *device, enum metric_id id,
			   const struct reading *bytes, bool gets_it)
{
	grouper_credit(self, group, device,
		       &(struct delta){ &metrics[id], gets_it ? bytes->rise : 0, 0, bytes->time_ns,
					gets_it ? bytes->value : 0 });
}

static void credit_bytes(const struct grouper *self, struct group *group,
			 const struct device_usage *device, enum credit_kind kind)
{
	vec_each(port, &device->view->ports) {
		for (const struct direction *way = directions; way < directions + DIRECTIONS;
		     way++) {
			const struct reading *bytes = entity_reading(*port, way->bytes);

			if (!bytes)
				continue;

			/* A rise without a rate spans polls whose parties are forgotten. */
			bool is_exclusive = kind == CREDIT_EXCLUSIVE && !isnan(bytes->value);

			credit_reading(self, group, device, way->exclusive_bytes, bytes,
				       is_exclusive);
			credit_reading(self, group, device, way->shared_bytes, bytes,
				       kind != CREDIT_NOTHING && !is_exclusive);
		}
	}
}

static void add_party(const struct grouper *self, struct ledger *ledger, uint64_t serial,
		      const struct group *shown)
{
	struct party *party = table_get(&ledger->parties, serial);

	self->arena->failed |= !party;
	if (party)
		*party =
			(struct party){ serial, shown ? shown->key_hash : 0, .poll = ledger->poll };
}

/* A flat series would pass for that of an idle job. */
static bool is_saturated(const struct device_view *view)
{
	vec_each(port, &view->ports) {
		for (const struct direction *way = directions; way < directions + DIRECTIONS;
		     way++) {
			const struct reading *bytes = entity_reading(*port, way->bytes);

			if (bytes && bytes->is_saturated)
				return true;
		}
	}
	return false;
}

/* The counters are series from the start, even while they stay 0. */
static void open_series(const struct grouper *self, struct group *group,
			const struct device_usage *device)
{
	if (group->last_opened == device)
		return;
	group->last_opened = device;
	credit_bytes(self, group, device, CREDIT_NOTHING);
	each_row(row, self, group, device)
		row->bytes_lag |= device->view->is_awaited || is_saturated(device->view);
}

static void see_parties(const struct grouper *self, const struct device_usage *device,
			struct ledger *ledger)
{
	bool is_in_doubt = !device->is_certain || device->view->is_sick;

	vec_each(res, &device->resources) {
		const struct owner *owner = res->owner;
		const struct membership *member = membership_of(self, owner);

		if (owner->id == OWNER_KERNEL || owner->is_ignored)
			continue;
		if (member->shown)
			open_series(self, member->shown, device);
		if (!res_can_move_packets(res))
			continue;
		is_in_doubt |= !owner->process || !member->shown;
		if (member->shown)
			add_party(self, ledger, member->own->serial, member->shown);
	}
	if (is_in_doubt)
		add_party(self, ledger, PARTY_IN_DOUBT, NULL);
	vec_each(party, &ledger->parties)
		if (party->poll != ledger->poll && !party->gone_ns)
			party->gone_ns = self->usage->began_ns;
}

/* Under which a party is reported; NULL if its pid has gone to another process. */
static struct group *group_of(const struct grouper *self, const struct party *party)
{
	struct group *group = table_find(&self->groups->all, party->shown_hash);

	return group && (group->is_special || group->serial == party->serial) ? group : NULL;
}

/* Has the device moved a packet since its counters were last read? */
static enum activity activity_of_device(const struct device_view *view)
{
	enum activity activity = view->is_awaited ? ACTIVITY_PENDING : ACTIVITY_NONE;

	vec_each(port, &view->ports) {
		for (const struct direction *way = directions; way < directions + DIRECTIONS;
		     way++) {
			const struct reading *counter = entity_reading(*port, way->pkts);
			enum activity of_port = ACTIVITY_STILL;

			counter = counter ? counter : entity_reading(*port, way->bytes);
			if (!counter)
				continue;
			if (counter->is_saturated || isnan(counter->value))
				of_port = ACTIVITY_UNKNOWN;
			else if (counter->rise)
				of_port = ACTIVITY_MOVED;
			activity = MAX(activity, of_port);
		}
	}
	return activity ? activity : ACTIVITY_UNKNOWN;
}

static enum activity activity_of_group(const struct ledger *ledger, const struct group *group,
				       enum activity of_device, bool is_alone)
{
	const struct sender *sender = table_find(&ledger->senders, group->key_hash);
	enum activity by_psns = sender ? sender->activity : ACTIVITY_NONE;

	if (of_device == ACTIVITY_STILL && by_psns != ACTIVITY_MOVED)
		return ACTIVITY_STILL;
	if (by_psns)
		return by_psns;
	return of_device == ACTIVITY_MOVED && !is_alone ? ACTIVITY_UNKNOWN : of_device;
}

/* Late counters were read before this poll, so who has just left is in the next interval too. */
static bool is_settled(const struct party *party, const struct device_view *view)
{
	return !view->is_awaited && party->gone_ns && party->gone_ns <= view->read_ns;
}

void attribute_traffic(const struct grouper *self, const struct device_usage *device,
		       struct ledger *ledger)
{
	const struct device_view *view = device->view;

	see_parties(self, device, ledger);

	/* With --since even the first read has rises, and nobody knows whose they are. */
	if (!ledger->has_begun) {
		ledger->has_begun = !view->is_awaited;
		table_drop(&ledger->parties, party, party->gone_ns);
		return;
	}

	bool is_alone = ledger->parties.count == 1;
	enum activity of_device = ledger->parties.count ? activity_of_device(view) : ACTIVITY_NONE;

	vec_each(party, &ledger->parties) {
		struct group *group = group_of(self, party);

		if (!group)
			continue;
		if (group->last_credited != device)
			credit_bytes(self, group, device,
				     is_alone ? CREDIT_EXCLUSIVE : CREDIT_SHARED);
		group->last_credited = device;

		enum activity activity = activity_of_group(ledger, group, of_device, is_alone);

		each_row(row, self, group, device) {
			row->bytes_lag |=
				view->is_awaited || (party->gone_ns && !is_settled(party, view));
			row->activity = MAX(row->activity, activity);
		}
	}
	table_drop(&ledger->parties, party, is_settled(party, view));
}
