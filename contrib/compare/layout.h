/*
 * Decides what is compared with what. Nodes are of one kind if their rails are the same number of
 * ports of one model, whatever those are called and whatever other cards they have. A rail holds
 * the same port of each node of a kind.
 */
#pragma once

#include "base/indexed_table.h"
#include "node.h"

struct node_kind {
	struct node *sample; /* one that has the usual layout */
	struct node_list nodes;
};

struct rail {
	uint64_t key;
	uint64_t model; /* the usual one; a port whose card was replaced may have another */
	bool is_main;	/* of the model of its kind's rails, and not a storage or front-end port */
	VEC(struct node_port *) ports;
	/* These two are set by find_rail_use(). */
	uint64_t usual_bytes; /* the median of what its ports moved */
	bool is_unused;	      /* by a job that used other rails */
};

/* All zeros is an empty one. */
struct layout {
	VEC(struct node_kind) kinds;
	TABLE(struct rail) rails;
};

/* Sets each node's .kind and each port's .rail. */
void layout_find(struct layout *layout, const struct node_list *nodes);
void layout_free(struct layout *layout);

/* The port of @node that sits where @port does on its own node, or NULL. */
struct node_port *port_at_same_place(const struct node *node, const struct node_port *port);
