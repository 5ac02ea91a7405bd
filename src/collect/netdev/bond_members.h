/* The netdevs behind an Ethernet port: its own, or the members of the bond that it spans. */
#pragma once

#include "collect/collector.h"
#include "collect/line.h"

#define MOST_MEMBERS 32

struct bond_member {
	char netdev[NETDEV_NAME_SIZE];
	bool is_down; /* as its bond sees it */
	uint64_t carrier_downs;
	int downs_error;
};

struct bond_members {
	/* The bond, or else the port's one netdev, as its only member. */
	char top[NETDEV_NAME_SIZE];
	struct bond_member at[MOST_MEMBERS];
	size_t count;
	bool is_bond;
	bool has_other_device;	/* a member of the netdev's bond is another RDMA device's */
	char mode[NUMBER_SIZE]; /* a bond's, such as "802.3ad"; empty if it is not known */
	double up;		/* of a bond's members; NAN if that is not known */
	uint64_t fingerprint;	/* changes when a member comes, goes, or gains or loses its link */
};

/* @netdev is the one that the kernel names for the port: the bond, or any member. */
void bond_members_read(struct bond_members *members, const struct input *in, struct batch *out,
		       const char *netdev, bool may_span_bond);
#define netdev_line(in, out, netdev, file)                                                         \
	env_line((in)->env, out, "sys/class/net/%s/" file, netdev)
