#include "bandwidth.h"

#include <inttypes.h>

#include "complaint.h"
#include "differences.h"
#include "tables/states.h"

enum {
	ORDER_FEWER,
	ORDER_SLOWER
};

/* A card that was replaced by another board still gives a rail, if its link layer is the same. */
static bool is_active_rail(const struct clues *found, const struct node_port *port)
{
	const struct rail *rail = &found->layout.rails.at[port->rail];

	return rail->is_main && !port_is_inactive(port) &&
	       port_is_ethernet(port) == port_is_ethernet(rail->ports.at[0]);
}

static size_t count_active_rails(const struct clues *found, const struct node *node)
{
	size_t count = 0;

	vec_each(port, &node->ports)
		count += is_active_rail(found, port);
	return count;
}

/* The first port of a @whole node in whose place @node has no active one. */
static const struct node_port *first_lacking(const struct clues *found, const struct node *node,
					     const struct node *whole)
{
	vec_each(usual, &whole->ports) {
		const struct node_port *port = port_at_same_place(node, usual);

		if (is_active_rail(found, usual) && !(port && is_active_rail(found, port)))
			return usual;
	}
	return NULL;
}

/* Devices are numbered as they are found, so a lost card is named by its address if possible. */
static const char *lacking_text(struct clues *found, const struct node_port *usual,
				const struct node_port *port)
{
	if (!usual || (port && !port_is_inactive(port)))
		return "";
	if (port)
		return say(found, ", without %s", port_text(found, port));

	const char *pci = usual->part.facts[FACT_PCI];

	return say(found, ", without %s", pci ? pci : usual->device);
}

static void suspect_fewer(struct clues *found, const struct node *node, const struct node *whole,
			  const struct peers *peers)
{
	size_t count = count_active_rails(found, node);
	const struct node_port *usual = first_lacking(found, node, whole);
	const struct node_port *port = usual ? port_at_same_place(node, usual) : NULL;
	const char *which = lacking_text(found, usual, port);
	struct suspect suspect = {
		.host = node->name,
		.reason = "fewer_ports",
		.text = say(found, "has %zu active port%s%s; %zu others have %" PRIu64, count,
			    count == 1 ? "" : "s", which, peers->with_usual, peers->usual),
		.suspicion = SUSPECT_LESS_BANDWIDTH,
		.order = ORDER_FEWER,
		.weight = (double)(peers->usual - count),
	};

	if (port)
		suspect_port(found, port, suspect);
	else
		must_add(&found->suspects, suspect);
}

static struct difference difference_from(struct clues *found, const struct peers *peers,
					 enum fact setting, const char *value)
{
	const char *usual = peers_agree(peers) ? say(found, "%" PRIu64, peers->usual) : NULL;

	return (struct difference){
		.setting = setting, .value = value, .usual = usual, .with_usual = peers->with_usual
	};
}

static void compare_counts(struct clues *found, const struct node_kind *kind)
{
	const struct node *whole = NULL;

	vec_each(node, &kind->nodes)
		add_value(found, count_active_rails(found, *node));

	struct peers peers = compare_values(found);
	bool has_usual = peers_agree(&peers);

	vec_each(node, &kind->nodes)
		if (!whole && count_active_rails(found, *node) == peers.usual)
			whole = *node;
	for (size_t i = 0; whole && peers.with_usual < peers.count && i < kind->nodes.count; i++) {
		const struct node *node = kind->nodes.at[i];
		size_t count = count_active_rails(found, node);
		bool is_as_built = node->may_be_built_so && count == node->rail_count;

		if (has_usual && count >= peers.usual)
			continue;
		if (has_usual && !is_as_built)
			suspect_fewer(found, node, whole, &peers);
		else
			add_difference(found, node, NULL,
				       difference_from(found, &peers, FACT_PORTS_ACTIVE,
						       say(found, "%zu", count)));
	}
}

/* 0 if the port's speed says nothing. */
static uint64_t comparable_speed(const struct node_port *port, const struct rail *rail)
{
	return port->model == rail->model && !port_is_inactive(port)
		       ? fact_number(port->part.facts[FACT_SPEED])
		       : 0;
}

static void suspect_slower(struct clues *found, const struct node_port *port, uint64_t bps,
			   const struct peers *peers)
{
	struct suspect suspect = {
		.reason = "slower_port",
		.text = say(found, "%s runs at %s; %zu others at %s", port_text(found, port),
			    bps_text(found, bps), peers->with_usual, bps_text(found, peers->usual)),
		.suspicion = SUSPECT_LESS_BANDWIDTH,
		.order = ORDER_SLOWER,
		.weight = (double)peers->usual / (double)bps,
	};

	suspect_port(found, port, suspect);
}

static void compare_speeds(struct clues *found, const struct rail *rail)
{
	vec_each(port, &rail->ports)
		if (comparable_speed(*port, rail))
			add_value(found, comparable_speed(*port, rail));

	struct peers peers = compare_values(found);
	bool has_usual = peers_agree(&peers);

	for (size_t i = 0; peers.with_usual < peers.count && i < rail->ports.count; i++) {
		const struct node_port *port = rail->ports.at[i];
		uint64_t bps = comparable_speed(port, rail);

		if (!bps || (has_usual && bps == peers.usual))
			continue;
		if (has_usual && bps < peers.usual && !rail->is_unused)
			suspect_slower(found, port, bps, &peers);
		else
			add_difference(found, port->node, port,
				       difference_from(found, &peers, FACT_SPEED,
						       port->part.facts[FACT_SPEED]));
	}
}

/* For storage and front-end ports, which many sites cable on only some of their nodes. */
static void compare_states(struct clues *found, const struct rail *rail)
{
	vec_each(port, &rail->ports)
		add_value(found, !port_is_inactive(*port));

	struct peers active = compare_values(found);

	vec_each(port, &rail->ports)
		if (peers_agree(&active) && active.usual && port_is_inactive(*port))
			add_difference(
				found, (*port)->node, *port,
				(struct difference){ .setting = FACT_STATE,
						     .value = (*port)->part.facts[FACT_STATE],
						     .usual = port_state_name(PORT_STATE_ACTIVE),
						     .with_usual = active.with_usual });
}

void find_less_bandwidth(struct clues *found)
{
	vec_each(kind, &found->layout.kinds)
		compare_counts(found, kind);
	vec_each(rail, &found->layout.rails) {
		compare_speeds(found, rail);
		if (!rail->is_main)
			compare_states(found, rail);
	}
}
