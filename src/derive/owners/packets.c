#include "derive/owners/packets.h"

#include "collect/port/port_sums.h"
#include "collect/port/ports.h"

/* How the last dump stands to this poll. */
enum dump_age {
	DUMP_IS_NEW,
	DUMP_STANDS, /* the device has moved nothing since */
	DUMP_IS_BEHIND,
	DUMP_IS_STALE, /* so far behind that its rates say nothing of the present */
};

static double per_second(double packets, const struct psn_rises *rises)
{
	return rises->span_ns ? packets / ns_to_seconds(rises->span_ns) : 0;
}

/* NULL for an owner that is in no group, or when memory is short. */
static struct sender *sender_of(const struct grouper *self, struct ledger *ledger, owner_id id)
{
	const struct owner *owner = find_keyed(&self->usage->owners, id);
	const struct group *group = owner ? membership_of(self, owner)->shown : NULL;
	struct sender *sender = group ? table_get(&ledger->senders, group->key_hash) : NULL;

	self->arena->failed |= group && !sender;
	return sender;
}

static void add_owner(struct sender *sender, const struct owner_packets *counted,
		      const struct psn_rises *window)
{
	const struct owner_packets *recent = find_keyed(&window->owners, counted->owner);

	sender->members += counted->has_qps ? hash_mix(0, counted->owner) : 0;
	sender->sq_pkts += counted->sq_pkts;
	sender->rq_pkts += counted->rq_pkts;
	sender->is_inexact |= counted->is_inexact;
	sender->has_uncounted |= counted->has_uncounted;
	sender->may_have_moved |= !counted->has_stood_still || (recent && !recent->has_stood_still);
	sender->has_inexact_window |= !recent || recent->is_inexact;
	if (recent)
		sender->window_rate +=
			per_second((double)(recent->sq_pkts + recent->rq_pkts), window);
}

static void take_dump(const struct grouper *self, struct ledger *ledger,
		      const struct packet_shares *shares)
{
	bool has_missed_one = shares->number != ledger->dump_number + 1;

	ledger->dump_number = shares->number;
	table_drop(&ledger->senders, sender, !sender->members);
	vec_each(sender, &ledger->senders)
		*sender = (struct sender){ sender->key_hash, .members_before = sender->members };
	vec_each(counted, &shares->counted.owners) {
		struct sender *sender = sender_of(self, ledger, counted->owner);

		if (sender)
			add_owner(sender, counted, &shares->window);
	}
	/* An owner that has exited, or has changed its group, took its last packets with it. */
	vec_each(sender, &ledger->senders) {
		bool has_changed =
			sender->members != sender->members_before && !shares->counted.was_quiet;

		sender->is_inexact |= has_changed || has_missed_one;
		sender->may_have_moved |= has_changed || has_missed_one;
		sender->has_inexact_window |= has_changed && !shares->counted.may_have_wrapped;
	}
}

static enum dump_age age_of(const struct device_usage *device, const struct ledger *ledger)
{
	const struct device_view *view = device->view;
	const struct batch *ports = fresh_batch(view->subject, &ports_collector);
	uint64_t packets;

	if (device->dump->details.shares.number != ledger->dump_number)
		return DUMP_IS_NEW;
	if (ports && sum_packets(&ports->entities, &packets) &&
	    packets == device->dump->ports_packets)
		return DUMP_STANDS;
	return view->is_sick ||
			       view->read_ns > device->dump->batch.finished_ns + LONGEST_STAND_IN_NS
		       ? DUMP_IS_STALE
		       : DUMP_IS_BEHIND;
}

static enum activity activity_of(const struct sender *sender, enum dump_age age)
{
	if (age == DUMP_IS_NEW && !sender->has_inexact_window && sender->window_rate > 0)
		return ACTIVITY_MOVED;
	/* Datagrams leave no trace in the numbers. */
	if (!sender->members || sender->has_uncounted || age == DUMP_IS_STALE)
		return ACTIVITY_NONE;
	if (age == DUMP_IS_BEHIND)
		return ACTIVITY_PENDING;
	return age == DUMP_IS_NEW && sender->may_have_moved ? ACTIVITY_NONE : ACTIVITY_STILL;
}

/*
 * A dump that is behind adds nothing, but still gives the total its time. So a total that has no
 * newer part is not reported again.
 */
static void credit_packets(const struct grouper *self, struct group *group,
			   const struct device_usage *device, enum dump_age age, enum metric_id id,
			   uint64_t packets)
{
	const struct packet_shares *shares = &device->dump->details.shares;
	struct delta delta = { &metrics[id], .time_ns = device->view->read_ns };

	if (age != DUMP_STANDS)
		delta = (struct delta){ &metrics[id], age == DUMP_IS_NEW ? packets : 0, 0,
					shares->look.time_ns,
					per_second((double)packets, &shares->counted) };
	grouper_credit(self, group, device, &delta);
}

static void add_to_row(struct group_row *row, const struct sender *sender, enum dump_age age,
		       const struct packet_shares *shares)
{
	/* Numbers that have never moved, though the device has, may be such as never do. */
	bool is_in_doubt =
		(!shares->is_proven && !shares->counted.was_quiet) || age == DUMP_IS_STALE;

	if (age == DUMP_STANDS)
		return;
	row->has_psn_gap |= sender->is_inexact || is_in_doubt;
	row->has_new_share |= age == DUMP_IS_NEW;
	row->has_unknown_share |= sender->has_inexact_window || is_in_doubt;
	row->packet_rate += sender->window_rate;
	row->device_packet_rate += per_second(shares->window.device_packets, &shares->window);
}

void attribute_packets(const struct grouper *self, const struct device_usage *device,
		       struct ledger *ledger)
{
	if (!device->dump || !device->dump->details.shares.number)
		return;

	const struct packet_shares *shares = &device->dump->details.shares;
	enum dump_age age = age_of(device, ledger);

	if (age == DUMP_IS_NEW)
		take_dump(self, ledger, shares);
	vec_each(sender, &ledger->senders) {
		struct group *group = table_find(&self->groups->all, sender->key_hash);

		sender->activity = shares->is_proven ? activity_of(sender, age) : ACTIVITY_NONE;
		if (!group || !group->is_shown)
			continue;
		if (shares->is_proven && sender->members) {
			credit_packets(self, group, device, age, GROUP_SQ_PKTS, sender->sq_pkts);
			credit_packets(self, group, device, age, GROUP_RQ_PKTS, sender->rq_pkts);
		}
		each_row(row, self, group, device)
			add_to_row(row, sender, age, shares);
	}
}
