#include "rail_use.h"

#include "complaint.h"
#include "snapshot.h"

/* A node that moved less than this, of what others move on a rail, had no part in their traffic. */
#define LEAST_SHARE_OF_OTHERS 0.1

/* Of the bytes that went through the kernel's stack. */
#define NEXT_TO_NONE 0.05
#define MOST_IPOIB_HEADERS 0.1

/* Totals add up all the jobs since the boot, of which some needed one rail and some all. */
static bool ran_a_job(const struct node *node)
{
	return node_has_period(node) && node->busiest_bytes >= LEAST_BUSY_BYTES;
}

static bool is_unused(const struct node_port *port)
{
	return ran_a_job(port->node) &&
	       traffic_is_idle(port_moved_bytes(port), port->node->busiest_bytes);
}

static bool is_idle(const struct node_port *port)
{
	return !port_is_inactive(port) && is_unused(port);
}

static void add_bytes(struct clues *found, double bytes)
{
	add_value(found, bytes < 0x1p64 ? (uint64_t)bytes : UINT64_MAX);
}

static void measure_rail(struct clues *found, struct rail *rail)
{
	size_t unused = 0;

	vec_each(port, &rail->ports) {
		unused += is_unused(*port);
		if (!isnan(port_moved_bytes(*port)))
			add_bytes(found, port_moved_bytes(*port));
	}
	rail->usual_bytes = compare_values(found).median;
	rail->is_unused = unused == rail->ports.count ||
			  (rail->ports.count >= 3 && 2 * unused > rail->ports.count);
}

static void suspect_idle_ports(struct clues *found, const struct rail *rail)
{
	vec_each(port, &rail->ports)
		if (port_moved_bytes(*port) >= 0 && ran_a_job((*port)->node))
			add_value(found, !is_unused(*port));

	struct peers users = compare_values(found);

	for (size_t i = 0; users.usual && i < rail->ports.count; i++) {
		const struct node_port *port = rail->ports.at[i];

		if (!is_idle(port) ||
		    port->node->busiest_bytes < LEAST_SHARE_OF_OTHERS * (double)rail->usual_bytes)
			continue;

		const char *text = say(found, "%s is idle beside busy ports; %zu other%s it",
				       port_text(found, port), users.with_usual,
				       users.with_usual == 1 ? " uses" : "s use");

		if (peers_agree(&users))
			suspect_port(found, port,
				     (struct suspect){ .reason = "idle_rail",
						       .text = text,
						       .suspicion = SUSPECT_IDLE_RAIL });
		else
			add_remark(found, port->node->name, "idle_rail", text);
	}
}

/* A node that moved next to nothing, such as one whose rank crashed, says nothing either way. */
static bool is_idle_everywhere(const struct rail *rail)
{
	size_t idle = 0;

	vec_each(port, &rail->ports) {
		if (!ran_a_job((*port)->node) || port_is_inactive(*port))
			continue;
		if (!is_idle(*port))
			return false;
		idle++;
	}
	return idle >= 2;
}

static void remark_on_idle_rails(struct clues *found, const struct node *sample)
{
	struct name_set idle = { 0 };
	size_t active = 0;

	vec_each(port, &sample->ports) {
		const struct rail *rail = &found->layout.rails.at[port->rail];

		if (!rail->is_main || port_is_inactive(port))
			continue;
		active++;
		if (is_idle_everywhere(rail))
			must_add(&idle, port->device);
	}

	size_t used = active - idle.count;

	if (idle.count)
		add_remark(found, NULL, "some_rails",
			   say(found,
			       "the job used only %zu of %zu rails on every node, and left %s idle",
			       used, active, hostlist_fold(&idle, &found->arena)));
	vec_free(&idle);
}

void find_rail_use(struct clues *found)
{
	vec_each(rail, &found->layout.rails) {
		measure_rail(found, rail);
		if (rail->is_main)
			suspect_idle_ports(found, rail);
	}
	vec_each(kind, &found->layout.kinds)
		remark_on_idle_rails(found, kind->sample);
}

/* The bytes that the nodes sent in their periods. */
struct sent {
	double by_stack, by_ethernet_ports, by_other_ports;
};

/* NAN, which makes every comparison false, if an active port could not count. */
static void add_sent(struct sent *sent, const struct node *node)
{
	sent->by_stack += node->host.rises[TALLY_IP_TX_BYTES];
	vec_each(port, &node->ports)
		if (!port_is_inactive(port) || !isnan(port_sent_bytes(port)))
			*(port_is_ethernet(port) ? &sent->by_ethernet_ports
						 : &sent->by_other_ports) += port_sent_bytes(port);
}

void find_kernel_stack(struct clues *found, const struct node_list *nodes)
{
	struct sent sent = { 0 };

	vec_each(node, nodes) {
		if (!node_has_period(*node) || isnan((*node)->host.rises[TALLY_IP_TX_BYTES]))
			continue;
		add_sent(&sent, *node);
		add_bytes(found, (*node)->host.rises[TALLY_IP_TX_BYTES]);
	}

	struct peers senders = compare_values(found);
	/* An InfiniBand port also counts what IPoIB sends, and a RoCE port only RDMA. */
	bool is_all_ipoib = fabs(sent.by_other_ports / sent.by_stack - 1) < MOST_IPOIB_HEADERS;
	double by_rdma = sent.by_ethernet_ports + (is_all_ipoib ? 0 : sent.by_other_ports);

	if (senders.count >= 2 && (double)senders.median >= LEAST_BUSY_BYTES &&
	    by_rdma < NEXT_TO_NONE * sent.by_stack)
		add_remark(found, NULL, "kernel_stack",
			   say(found,
			       "the job sent %.*f GB through the kernel's stack%s, and next to "
			       "none over RDMA",
			       sent.by_stack < 1e10 ? 2 : 0, sent.by_stack / 1e9,
			       is_all_ipoib ? " (IPoIB)" : ""));
}
