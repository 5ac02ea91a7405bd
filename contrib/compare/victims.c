#include "victims.h"

#include "complaint.h"
#include "derive/health/blame.h"

/* One rail is hit if it has this share of the ports that are. */
#define SHARE_OF_ONE_RAIL 0.8

static bool gave_up(const struct node_port *port)
{
	const double *rises = port->part.rises;

	return blame_gave_up(rises[TALLY_RETRIES_EXCEEDED], rises[TALLY_TIMEOUTS],
			     rises[TALLY_FAILED_REQUESTS]);
}

static bool lost_packets(const struct node_port *port)
{
	const double *rises = port->part.rises;

	return blame_lost_a_share(rises[TALLY_TIMEOUTS], rises[TALLY_TX_PKTS]) ||
	       blame_lost_a_share(rises[TALLY_RETRANSMITS], rises[TALLY_TX_PKTS]) ||
	       blame_lost_a_share(rises[TALLY_OUT_OF_SEQUENCE], rises[TALLY_RX_PKTS]);
}

/* Adds the rails of the ports that @is_hit holds for to the values. False if there is none. */
static bool take_victim(struct clues *found, const struct node *node,
			bool (*is_hit)(const struct node_port *), const char *words)
{
	struct name_set devices = { 0 };

	vec_each(port, &node->ports) {
		if (is_hit(port)) {
			must_add(&devices, port->device);
			add_value(found, port->rail);
		}
	}
	if (!devices.count)
		return false;
	must_add(&found->victims, (struct mention){ node->name,
						    say(found, "%s on %s", words,
							hostlist_fold(&devices, &found->arena)),
						    NULL });
	vec_free(&devices);
	return true;
}

void find_victims(struct clues *found, const struct node_list *nodes)
{
	vec_each(node, nodes)
		if (node_has_period(*node) && !take_victim(found, *node, gave_up, "gave up"))
			take_victim(found, *node, lost_packets, "lost packets");

	struct peers rails = compare_values(found);

	/* One port that is hit says nothing of its rail. */
	if (rails.with_usual >= 2 &&
	    (double)rails.with_usual >= SHARE_OF_ONE_RAIL * (double)rails.count)
		found->hit_rail = found->layout.rails.at[rails.usual].ports.at[0]->device;
}
