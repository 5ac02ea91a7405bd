/* The nodes that are compared: those that gave a report, and those that should have. */
#pragma once

#include "base/indexed_table.h"
#include "hostlist.h"
#include "node.h"

struct fleet_member {
	uint64_t key;
	const char *name;
	struct node *node; /* NULL while a listed node has given no report */
	bool is_listed;
	bool has_namesake; /* another node has reported under this name, and that has been said */
};

/* A host that is listed with its domain, under the hash of its name without. */
struct short_name {
	uint64_t key;
	const char *listed; /* NULL if several have that short name */
};

/* All zeros is an empty one. */
struct fleet {
	TABLE(struct fleet_member) members;
	TABLE(struct short_name) short_names;
	bool is_full;
	struct arena names;

	/* These two are in natural order, and set by fleet_close(). */
	struct node_list nodes;
	struct name_set silent;
};

/* Expects a report of each host in the hostlist. Returns NULL, or what is wrong with the list. */
const char *fleet_expect(struct fleet *fleet, const char *list);
/* Takes over @node, which replaces an earlier one of its name. */
void fleet_add(struct fleet *fleet, struct node *node);
/* Says, once, that there are more nodes than can be compared. */
void fleet_tell_full(struct fleet *fleet);
void fleet_close(struct fleet *fleet);
void fleet_free(struct fleet *fleet);
