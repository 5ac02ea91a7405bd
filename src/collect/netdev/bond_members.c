#include "collect/netdev/bond_members.h"

#include <math.h>

#include "base/hash.h"
#include "kernel/file.h"

/* What sits on the PCI function of a bond's member. */
struct member_function {
	bool has_our_device, has_other_device;
	char driver[64];
	char card[64]; /* its PCI address without the function's number */
};

static struct member_function look_at_member(const struct input *in, struct batch *out,
					     const char *netdev)
{
	int dir = batch_check(out, env_open_netdev(in->env, netdev));
	int devices = batch_check(out, dir_open(dir, "device/infiniband"));
	struct member_function member = { .has_our_device = file_exists(devices, in->device.name) };

	member.has_other_device = devices >= 0 && !member.has_our_device;
	file_link_name(dir, "device/driver", member.driver, sizeof(member.driver));
	file_link_name(dir, "device", member.card, sizeof(member.card));
	member.card[strcspn(member.card, ".")] = '\0';
	fd_close(devices);
	fd_close(dir);
	return member;
}

/*
 * A card that bonds its ports keeps one RDMA device for all of them. Where a member has a device, a
 * driver or a card of its own, the bond is the network stack's alone, and ours has only its own
 * wire.
 */
static void drop_bond_unless_spanned(struct bond_members *members, const struct input *in,
				     struct batch *out, const char *named, bool may_span)
{
	struct member_function first = look_at_member(in, out, members->at[0].netdev);
	const char *own = NULL;
	bool has_foreign = !may_span;

	vec_each(member, members) {
		struct member_function function =
			member == members->at ? first : look_at_member(in, out, member->netdev);

		if (function.has_our_device && (!own || strcmp(member->netdev, named) == 0))
			own = member->netdev;
		members->has_other_device |= function.has_other_device;
		has_foreign |= function.has_other_device ||
			       strcmp(function.driver, first.driver) != 0 ||
			       strcmp(function.card, first.card) != 0;
	}
	/* Soft-RoCE sits on no function, and uses whatever netdev it was put on. */
	if (own ? !has_foreign : strcmp(named, members->top) == 0)
		return;
	text_copy(members->top, NETDEV_NAME_SIZE,
		  own && strcmp(named, members->top) == 0 ? own : named);
	members->is_bond = false;
}

static void find_bond(struct bond_members *members, const struct input *in, struct batch *out,
		      const char *named, bool may_span)
{
	char names[MOST_MEMBERS * NETDEV_NAME_SIZE], *rest = NULL;
	int dir = batch_check(out, env_open_netdev(in->env, named));

	text_copy(members->top, NETDEV_NAME_SIZE, named);
	members->is_bond =
		!batch_check(out, file_read_line(dir, "bonding/slaves", names, sizeof(names))) ||
		(!batch_check(out,
			      file_read_line(dir, "master/bonding/slaves", names, sizeof(names))) &&
		 !file_link_name(dir, "master", members->top, NETDEV_NAME_SIZE));
	fd_close(dir);
	for (const char *name = strtok_r(names, " ", &rest); name && members->count < MOST_MEMBERS;
	     name = strtok_r(NULL, " ", &rest))
		text_copy(members->at[members->count++].netdev, NETDEV_NAME_SIZE, name);
	if (members->count)
		drop_bond_unless_spanned(members, in, out, named, may_span);
}

void bond_members_read(struct bond_members *members, const struct input *in, struct batch *out,
		       const char *netdev, bool may_span_bond)
{
	*members = (struct bond_members){ 0 };
	find_bond(members, in, out, netdev, may_span_bond);
	if (!members->is_bond) {
		members->count = 1;
		text_copy(members->at[0].netdev, NETDEV_NAME_SIZE,
			  *members->top ? members->top : netdev);
	} else {
		/* The mode's number follows its name. */
		text_copy(members->mode, sizeof(members->mode),
			  netdev_line(in, out, members->top, "bonding/mode").text);
		members->mode[strcspn(members->mode, " ")] = '\0';
	}
	members->fingerprint = hash_text(members->top);
	vec_each(member, members) {
		struct line downs = netdev_line(in, out, member->netdev, "carrier_down_count");

		member->downs_error = downs.err;
		if (!downs.err && !text_to_u64(downs.text, &member->carrier_downs))
			member->downs_error = -EBADMSG;
		members->fingerprint = hash_mix(members->fingerprint + member->carrier_downs,
						hash_text(member->netdev));
		if (!members->is_bond)
			continue;

		const char *text =
			netdev_line(in, out, member->netdev, "bonding_slave/mii_status").text;

		member->is_down = *text && strcmp(text, "up") != 0;
		members->up += *text ? !member->is_down : (double)NAN;
		members->fingerprint = hash_mix(members->fingerprint, hash_text(text));
	}
}
