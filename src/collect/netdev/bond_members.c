#include "collect/netdev/bond_members.h"

#include <math.h>
#include <unistd.h>

#include "base/hash.h"
#include "kernel/file.h"

int netdev_read(const struct input *in, struct batch *out, const char *netdev, const char *file,
		char *text, size_t size)
{
	int dir = env_open_netdev(in->env, netdev);
	int err = file_read_line(dir, file, text, size);

	fd_close(dir);
	return batch_check(out, err);
}

/* What sits on the PCI function of a bond's member. */
struct member {
	bool has_our_device, has_other_device;
	char driver[64];
};

static struct member look_at_member(const struct input *in, struct batch *out, const char *netdev)
{
	int dir = batch_check(out, env_open_netdev(in->env, netdev));
	int devices = batch_check(out, dir_open(dir, "device/infiniband"));
	struct member member = { .has_our_device =
					 faccessat(devices, in->device.name, F_OK, 0) == 0 };

	member.has_other_device = devices >= 0 && !member.has_our_device;
	file_link_name(dir, "device/driver", member.driver, sizeof(member.driver));
	fd_close(devices);
	fd_close(dir);
	return member;
}

/*
 * A card that bonds its ports keeps one RDMA device for all of them. Where a member has a device or
 * a driver of its own, the bond is the network stack's alone, and ours has only its own wire.
 */
static void drop_bond_unless_spanned(struct wires *wires, const struct input *in, struct batch *out,
				     const char *named, bool may_span)
{
	struct member first = look_at_member(in, out, wires->at[0].netdev);
	const char *own = NULL;
	bool has_foreign = !may_span;

	vec_each(wire, wires) {
		struct member member =
			wire == wires->at ? first : look_at_member(in, out, wire->netdev);

		own = member.has_our_device && (!own || strcmp(wire->netdev, named) == 0)
			      ? wire->netdev
			      : own;
		has_foreign |= member.has_other_device || strcmp(member.driver, first.driver) != 0;
	}
	/* Soft-RoCE sits on no function, and uses whatever netdev it was put on. */
	if (own ? !has_foreign : strcmp(named, wires->top) == 0)
		return;
	text_copy(wires->top, NETDEV_NAME_SIZE,
		  own && strcmp(named, wires->top) == 0 ? own : named);
	wires->is_bond = false;
}

static void find_bond(struct wires *wires, const struct input *in, struct batch *out,
		      const char *named, bool may_span)
{
	char members[MOST_WIRES * NETDEV_NAME_SIZE], *rest = NULL;
	int dir = batch_check(out, env_open_netdev(in->env, named));

	text_copy(wires->top, NETDEV_NAME_SIZE, named);
	wires->is_bond = !batch_check(out, file_read_line(dir, "bonding/slaves", members,
							  sizeof(members))) ||
			 (!batch_check(out, file_read_line(dir, "master/bonding/slaves", members,
							   sizeof(members))) &&
			  !file_link_name(dir, "master", wires->top, NETDEV_NAME_SIZE));
	fd_close(dir);
	for (const char *name = strtok_r(members, " ", &rest); name && wires->count < MOST_WIRES;
	     name = strtok_r(NULL, " ", &rest))
		text_copy(wires->at[wires->count++].netdev, NETDEV_NAME_SIZE, name);
	if (wires->count)
		drop_bond_unless_spanned(wires, in, out, named, may_span);
}

void wires_read(struct wires *wires, const struct input *in, struct batch *out, const char *netdev,
		bool may_span_bond)
{
	char text[NUMBER_SIZE];

	*wires = (struct wires){ 0 };
	find_bond(wires, in, out, netdev, may_span_bond);
	if (!wires->is_bond) {
		wires->count = 1;
		text_copy(wires->at[0].netdev, NETDEV_NAME_SIZE, *wires->top ? wires->top : netdev);
	}
	if (wires->is_bond) {
		/* The mode's number follows its name. */
		netdev_read(in, out, wires->top, "bonding/mode", wires->mode, sizeof(wires->mode));
		wires->mode[strcspn(wires->mode, " ")] = '\0';
	}
	wires->fingerprint = hash_text(wires->top);
	vec_each(wire, wires) {
		netdev_read(in, out, wire->netdev, "carrier_down_count", text, sizeof(text));
		wire->has_downs = text_to_u64(text, &wire->carrier_downs);
		wires->fingerprint =
			hash_mix(wires->fingerprint + wire->carrier_downs, hash_text(wire->netdev));
		if (!wires->is_bond)
			continue;
		netdev_read(in, out, wire->netdev, "bonding_slave/mii_status", text, sizeof(text));
		wires->up += *text ? strcmp(text, "up") == 0 : (double)NAN;
		wires->fingerprint = hash_mix(wires->fingerprint, hash_text(text));
	}
}
