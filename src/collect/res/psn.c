#include "collect/res/psn.h"

#include "base/indexed_table.h"
#include "tables/states.h"

/* Up to this many packets, a step forward cannot be mistaken for a wrap or for a step back. */
#define MOST_PACKETS (PSN_RANGE - PSN_LONGEST_RESEND - 1)

void psn_dump_add(struct psn_dump *dump, struct arena *arena, const struct resource *qp,
		  owner_id owner)
{
	if (qp->state < QP_STATE_RTR)
		return;
	if (qp_type_is_connected(qp->type) && qp->has & HAS_SQ_PSN && qp->has & HAS_RQ_PSN)
		arena_add(arena, &dump->marks,
			  (struct psn_mark){ (uint64_t)qp->parent << 32 | qp->id, owner, qp->rqpn,
					     qp->sq_psn, qp->rq_psn,
					     .can_send = qp->state != QP_STATE_RTR });
	else if (!dump->uncounted.count || *vec_last(&dump->uncounted) != owner)
		arena_add(arena, &dump->uncounted, owner);
}

struct comparison {
	struct arena *arena;
	TABLE(struct owner_packets) owners;
	struct owner_packets spare; /* stands in when memory is short */
	uint64_t most_packets;	    /* that can have moved between the two dumps */
	struct psn_rises rises;
};

static struct owner_packets *packets_of(struct comparison *self, owner_id owner)
{
	size_t known = self->owners.count;
	struct owner_packets *packets = table_get(&self->owners, owner);

	self->arena->failed |= !packets;
	if (packets && self->owners.count != known)
		packets->has_stood_still = true;
	return packets ? packets : &self->spare;
}

/* What a QP moved before its first dump, or after its last, is known only on a quiet device. */
static void miss_qp(const struct comparison *self, struct owner_packets *packets)
{
	packets->is_inexact |= !self->rises.was_quiet;
	packets->has_stood_still &= self->rises.was_quiet;
}

static bool is_same_connection(const struct psn_mark *a, const struct psn_mark *b)
{
	return a->key == b->key && a->owner == b->owner && a->rqpn == b->rqpn &&
	       a->can_send == b->can_send;
}

static void follow_qp(struct comparison *self, const struct psn_mark *before, struct psn_mark *now)
{
	struct owner_packets *packets = packets_of(self, now->owner);
	uint32_t sq_step = (now->sq_psn - before->sq_psn) % PSN_RANGE;
	uint32_t rq_step = (now->rq_psn - before->rq_psn) % PSN_RANGE;
	bool is_forward = (uint64_t)sq_step + rq_step <= self->most_packets;

	packets->has_stood_still &= !sq_step && !rq_step;
	if (self->rises.may_have_wrapped)
		return;
	if (is_forward) {
		now->resend_left = before->resend_left - MIN(before->resend_left, sq_step);
		packets->sq_pkts += sq_step;
		packets->rq_pkts += rq_step;
	} else if (sq_step > MOST_PACKETS && !self->rises.was_quiet) {
		now->resend_left =
			MIN(before->resend_left + (PSN_RANGE - sq_step), PSN_LONGEST_RESEND);
	} else {
		self->rises.is_ahead |= !self->rises.was_quiet;
	}
	/* A resend looks like a reset to a lower number, so neither is counted until it is over. */
	packets->is_inexact |= !is_forward || (before->resend_left && sq_step);
}

static void follow_qps(struct comparison *self, const struct psn_dump *earlier,
		       struct psn_dump *later)
{
	vec_each(now, &later->marks) {
		const struct psn_mark *before = find_keyed(&earlier->marks, now->key);

		packets_of(self, now->owner)->has_qps = true;
		if (before && is_same_connection(before, now))
			follow_qp(self, before, now);
		else
			miss_qp(self, packets_of(self, now->owner));
	}
	vec_each(before, &earlier->marks) {
		const struct psn_mark *now = find_keyed(&later->marks, before->key);

		if (!now || now->owner != before->owner)
			miss_qp(self, packets_of(self, before->owner));
	}
}

/* More packets than the device moved mean that some QP was reset, and any that rose may be it. */
static void check_sum(struct comparison *self)
{
	uint64_t sum = 0;

	vec_each(packets, &self->owners)
		sum += packets->sq_pkts + packets->rq_pkts;
	self->rises.is_ahead |= sum > self->most_packets;
	vec_each(packets, &self->owners) {
		bool has_risen = packets->sq_pkts || packets->rq_pkts;

		packets->is_inexact |=
			self->rises.may_have_wrapped || (has_risen && sum > self->most_packets);
		self->rises.shows_motion |= has_risen && !packets->is_inexact;
	}
}

struct psn_rises psn_compare(struct arena *arena, const struct psn_dump *earlier,
			     struct psn_dump *later)
{
	static const struct psn_dump nothing;
	struct comparison self = { .arena = arena };
	/* Counters that have fallen were cleared, or have wrapped themselves. */
	bool is_bounded = earlier->is_valid && later->is_valid &&
			  earlier->packets_before <= earlier->packets_after &&
			  earlier->packets_after <= later->packets_before &&
			  later->packets_before <= later->packets_after;

	if (is_bounded) {
		self.most_packets = later->packets_after - earlier->packets_before;
		self.rises = (struct psn_rises){
			.device_packets =
				((double)self.most_packets +
				 (double)(later->packets_before - earlier->packets_after)) /
				2,
			.span_ns = later->time_ns - earlier->time_ns,
			.was_quiet = !self.most_packets,
			.may_have_wrapped = self.most_packets > MOST_PACKETS,
		};
	}
	vec_sort(&later->marks, compare_keys);
	keys_sort(&later->uncounted);
	follow_qps(&self, is_bounded ? earlier : &nothing, later);
	check_sum(&self);
	vec_each(packets, &self.owners)
		packets->has_uncounted = find_keyed(&later->uncounted, packets->owner);
	arena_copy_items(arena, &self.rises.owners, &self.owners);
	vec_sort(&self.rises.owners, compare_keys);
	table_free(&self.owners);
	return self.rises;
}
