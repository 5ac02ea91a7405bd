/* The netdevs behind an Ethernet port: its own, or the members of the bond that it spans. */
#pragma once

#include "collect/collector.h"

#define MOST_WIRES 32

struct wire {
	char netdev[NETDEV_NAME_SIZE];
	bool has_downs;
	uint64_t carrier_downs;
};

struct wires {
	char top[NETDEV_NAME_SIZE]; /* the bond, or else the only wire */
	struct wire at[MOST_WIRES];
	size_t count;
	bool is_bond;
	char mode[NUMBER_SIZE]; /* a bond's, such as "802.3ad"; empty if it is not known */
	double up;		/* of a bond's members; NAN if that is not known */
	uint64_t fingerprint;	/* changes when a wire comes, goes, or gains or loses its link */
};

/* @netdev is the one that the kernel names for the port: the bond, or any member. */
void wires_read(struct wires *wires, const struct input *in, struct batch *out, const char *netdev,
		bool may_span_bond);
/* Reads the first line of one of a netdev's files. Returns as file_read_line(). */
int netdev_read(const struct input *in, struct batch *out, const char *netdev, const char *file,
		char *text, size_t size);
