#include "derive/owners/packets.h"

#include "collect/port/port_sums.h"
#include "collect/port/ports.h"

/* How well the last dump describes this poll. */
enum dump_age {
	DUMP_IS_NEW,
	DUMP_STANDS,	/* the device has moved nothing since */
	DUMP_IS_BEHIND, /* the device may have moved packets since */
	DUMP_IS_STALE,	/* so far behind that its rates say nothing of the present */
};

static double per_second(double packets, const struct psn_rises *rises)
{
	return rises->span_ns ? packets / ns_to_seconds(rises->span_ns) : 0;
}

/* NULL for an owner that is in no group, or when memory is short. */
static struct psn_totals *totals_of(const struct grouper *self,
				    struct device_attribution *attribution, owner_id id)
{
	const struct group *group = shown_group(self, find_keyed(&self->usage->owners, id));
	struct psn_totals *totals = group ? table_get(&attribution->psn_totals, group->id) : NULL;

	self->arena->failed |= group && !totals;
	return totals;
}

static void add_owner(struct psn_totals *totals, const struct owner_packets *counted,
		      const struct psn_rises *window)
{
	const struct owner_packets *recent = find_keyed(&window->owners, counted->owner);

	totals->members += counted->has_qps ? hash_mix(0, counted->owner) : 0;
	totals->sq_pkts += counted->sq_pkts;
	totals->rq_pkts += counted->rq_pkts;
	totals->is_inexact |= counted->is_inexact;
	totals->has_uncounted |= counted->has_uncounted;
	totals->may_have_moved |= !counted->has_stood_still || (recent && !recent->has_stood_still);
	totals->has_inexact_window |= !recent || recent->is_inexact;
	if (recent)
		totals->window_rate +=
			per_second((double)(recent->sq_pkts + recent->rq_pkts), window);
}

static void take_dump(const struct grouper *self, struct device_attribution *attribution,
		      const struct packet_shares *shares)
{
	bool has_missed_dump = shares->number != attribution->dump_number + 1;

	attribution->dump_number = shares->number;
	table_drop(&attribution->psn_totals, totals, !totals->members);
	vec_each(totals, &attribution->psn_totals)
		*totals =
			(struct psn_totals){ totals->group_id, .members_before = totals->members };
	vec_each(counted, &shares->counted.owners) {
		struct psn_totals *totals = totals_of(self, attribution, counted->owner);

		if (totals)
			add_owner(totals, counted, &shares->window);
	}
	/* An owner that has exited, or has changed its group, took its last packets with it. */
	vec_each(totals, &attribution->psn_totals) {
		bool has_changed =
			totals->members != totals->members_before && !shares->counted.was_quiet;

		totals->is_inexact |= has_changed || has_missed_dump;
		totals->may_have_moved |= has_changed || has_missed_dump;
		totals->has_inexact_window |= has_changed && !shares->counted.may_have_wrapped;
	}
}

static enum dump_age age_of(const struct device_usage *device,
			    const struct device_attribution *attribution)
{
	const struct device_view *view = device->view;
	const struct batch *ports = fresh_batch(view->subject, &ports_collector);
	uint64_t packets;

	if (device->dump->shares.number != attribution->dump_number)
		return DUMP_IS_NEW;
	if (ports && sum_packets(&ports->entities, &packets) &&
	    packets == device->dump->ports_packets)
		return DUMP_STANDS;
	if (view->is_sick || view->read_ns > device->dump->batch.finished_ns + LONGEST_STAND_IN_NS)
		return DUMP_IS_STALE;
	return DUMP_IS_BEHIND;
}

static enum activity activity_of(const struct psn_totals *totals, enum dump_age age)
{
	if (age == DUMP_IS_NEW && !totals->has_inexact_window && totals->window_rate > 0)
		return ACTIVITY_MOVED;
	/* Datagrams do not advance any PSN. */
	if (!totals->members || totals->has_uncounted || age == DUMP_IS_STALE)
		return ACTIVITY_NONE;
	if (age == DUMP_IS_BEHIND)
		return ACTIVITY_PENDING;
	return age == DUMP_IS_NEW && totals->may_have_moved ? ACTIVITY_NONE : ACTIVITY_STILL;
}

/*
 * A dump that is behind adds no packets, and leaves the group's total at the dump's time. The total
 * is then not reported again, unless another device has moved it on.
 */
static void credit_packets(const struct grouper *self, struct group *group,
			   const struct device_usage *device, enum dump_age age, enum metric_id id,
			   uint64_t packets)
{
	const struct packet_shares *shares = &device->dump->shares;
	struct delta delta = { &metrics[id], .time_ns = device->view->read_ns };

	if (age != DUMP_STANDS)
		delta = (struct delta){ &metrics[id], age == DUMP_IS_NEW ? packets : 0, 0,
					shares->psns.time_ns,
					.rate = per_second((double)packets, &shares->counted) };
	grouper_credit(self, group, device, delta);
}

static void add_to_row(struct group_row *row, const struct psn_totals *totals, enum dump_age age,
		       const struct packet_shares *shares)
{
	/* If the device moves packets and no PSN has ever risen, its driver may not update them. */
	bool is_in_doubt =
		(!shares->is_proven && !shares->counted.was_quiet) || age == DUMP_IS_STALE;

	if (age == DUMP_STANDS)
		return;
	row->has_psn_gap |= totals->is_inexact || is_in_doubt;
	row->has_new_share |= age == DUMP_IS_NEW;
	row->has_unknown_share |= totals->has_inexact_window || is_in_doubt;
	row->packet_rate += totals->window_rate;
	row->device_packet_rate += per_second(shares->window.device_packets, &shares->window);
}

void attribute_packets(const struct grouper *self, const struct device_usage *device,
		       struct device_attribution *attribution)
{
	if (!device->dump || !device->dump->shares.number)
		return;

	const struct packet_shares *shares = &device->dump->shares;
	enum dump_age age = age_of(device, attribution);

	if (age == DUMP_IS_NEW)
		take_dump(self, attribution, shares);
	vec_each(totals, &attribution->psn_totals) {
		struct group *group = table_find(&self->groups->all, totals->group_id);

		totals->activity = shares->is_proven ? activity_of(totals, age) : ACTIVITY_NONE;
		if (!group || !group->is_shown)
			continue;
		if (shares->is_proven && totals->members) {
			credit_packets(self, group, device, age, GROUP_SQ_PKTS, totals->sq_pkts);
			credit_packets(self, group, device, age, GROUP_RQ_PKTS, totals->rq_pkts);
		}
		each_row(row, self, group, device)
			add_to_row(row, totals, age, shares);
	}
}
