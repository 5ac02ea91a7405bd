#include "node.h"

#include "base/indexed_table.h"
#include "base/text.h"
#include "complaint.h"
#include "derive/health/blame.h"
#include "tables/states.h"

/* For drivers that count no bytes. Traffic is only ever compared by orders of magnitude. */
#define USUAL_PACKET_BYTES 1024

/* A label, or a counter that has only the kernel's name. */
#define KEY(text) (&(const struct metric){ .name = (text), .name_length = sizeof(text) - 1 })

const struct metric *const fact_keys[FACTS] = {
	[FACT_DEVICE] = KEY("device"),
	[FACT_PORT] = KEY("port"),
	[FACT_STATE] = &metrics[PORT_STATE],
	[FACT_ROLE] = KEY("role"),
	[FACT_LINK_LAYER] = KEY("link_layer"),
	[FACT_PORT_GUID] = KEY("port_guid"),
	[FACT_SPEED] = &metrics[PORT_LINK_SPEED_BPS],
	[FACT_MTU] = &metrics[PORT_MTU],
	[FACT_PKEYS] = KEY("pkeys"),
	[FACT_PFC_PRIORITIES] = &metrics[PORT_PFC_PRIORITIES],
	[FACT_GID_INDEX] = &metrics[PORT_GID_INDEX],
	[FACT_SM_LID] = KEY("sm_lid"),
	[FACT_DRIVER] = KEY("driver"),
	[FACT_PCI] = KEY("pci"),
	[FACT_SLOT] = KEY("slot"),
	[FACT_BOARD_ID] = KEY("board_id"),
	[FACT_FIRMWARE] = KEY("firmware"),
	[FACT_PCIE_BANDWIDTH] = &metrics[DEVICE_PCIE_BANDWIDTH_BPS],
	[FACT_KERNEL] = KEY("kernel"),
	[FACT_HEALTH] = &metrics[HOST_HEALTH],
	[FACT_PORTS_ACTIVE] = &metrics[HOST_PORTS_ACTIVE],
};

const struct metric *const tally_keys[TALLIES] = {
	[TALLY_TX_BYTES] = &metrics[TX_BYTES],
	[TALLY_RX_BYTES] = &metrics[RX_BYTES],
	[TALLY_TX_PKTS] = &metrics[TX_PKTS],
	[TALLY_RX_PKTS] = &metrics[RX_PKTS],
	[TALLY_RETRIES_EXCEEDED] = &metrics[RETRIES_EXCEEDED],
	[TALLY_TIMEOUTS] = &metrics[TIMEOUTS],
	[TALLY_FAILED_REQUESTS] = KEY(FAILED_REQUESTS),
	[TALLY_RETRANSMITS] = &metrics[RETRANSMITS],
	[TALLY_OUT_OF_SEQUENCE] = &metrics[OUT_OF_SEQUENCE],
	[TALLY_LINK_DOWNS] = &metrics[LINK_DOWNS],
	[TALLY_SYMBOL_ERRORS] = KEY("symbol_error"),
	[TALLY_RECOVERIES] = KEY("link_error_recovery"),
	[TALLY_FEC_UNCORRECTED] = &metrics[FEC_UNCORRECTED],
	[TALLY_RX_ERRORS] = &metrics[RX_ERRORS],
	[TALLY_PCIE_UNCORRECTABLE] = &metrics[DEVICE_PCIE_UNCORRECTABLE_ERRORS],
	[TALLY_PCIE_CORRECTABLE] = &metrics[DEVICE_PCIE_CORRECTABLE_ERRORS],
	[TALLY_TX_PAUSE] = &metrics[TX_PAUSE],
	[TALLY_ECN_MARKED] = &metrics[ECN_MARKED],
	[TALLY_XMIT_WAIT] = KEY("port_xmit_wait"),
	[TALLY_IP_TX_BYTES] = &metrics[HOST_IP_TX_BYTES],
};

struct part part_empty(void)
{
	struct part part = { 0 };

	for (enum tally tally = 0; tally < TALLIES; tally++)
		part.totals[tally] = part.rises[tally] = NAN;
	return part;
}

uint64_t fact_number(const char *fact)
{
	uint64_t number;

	return fact && text_to_u64(fact, &number) ? number : 0;
}

bool fact_is(const char *fact, const char *text)
{
	return fact && strcmp(fact, text) == 0;
}

struct node *node_new(void)
{
	struct node *node = must_have(malloc(sizeof(*node)));

	*node = (struct node){ .time_s = NAN, .since_s = NAN, .host = part_empty() };
	return node;
}

void node_free(struct node *node)
{
	if (!node)
		return;
	vec_free(&node->ports);
	vec_free(&node->devices);
	vec_free(&node->findings);
	arena_free(&node->arena);
	free(node);
}

int node_compare_places(const void *a, const void *b)
{
	const struct node_port *one = a, *other = b;
	const char *pci = one->part.facts[FACT_PCI], *other_pci = other->part.facts[FACT_PCI];
	int order = pci && other_pci   ? strcmp(pci, other_pci)
		    : pci || other_pci ? ORDER(!pci, !other_pci)
				       : strverscmp(one->device, other->device);

	return order ? order : ORDER(one->number, other->number);
}

static int compare_device_names(const void *a, const void *b)
{
	const char *one = ((const struct part *)a)->facts[FACT_DEVICE];
	const char *other = ((const struct part *)b)->facts[FACT_DEVICE];

	return strcmp(or_empty(one), or_empty(other));
}

/* The device's counters are moved rather than copied, so that they count for one port only. */
static void join_device(struct part *port, struct part *device)
{
	for (enum fact fact = 0; fact < FACTS; fact++)
		if (!port->facts[fact])
			port->facts[fact] = device->facts[fact];
	for (enum tally tally = 0; tally < TALLIES; tally++) {
		if (isnan(port->totals[tally]) && isnan(port->rises[tally])) {
			port->totals[tally] = device->totals[tally];
			port->rises[tally] = device->rises[tally];
		}
		device->totals[tally] = device->rises[tally] = NAN;
	}
}

static uint64_t hash_fact(const struct node_port *port, enum fact fact)
{
	return hash_text(or_empty(port->part.facts[fact]));
}

static bool is_physical(const struct node_port *port)
{
	const char *role = port->part.facts[FACT_ROLE];

	return !role || fact_is(role, port_role_name(ROLE_UPLINK));
}

/* Virtual functions come and go with pods, so they count only where there is nothing else. */
static void drop_other_ports(struct node *node)
{
	bool has_physical = false;
	size_t kept = 0;

	vec_each(port, &node->ports)
		has_physical |= is_physical(port);
	vec_each(port, &node->ports) {
		bool is_virtual = fact_is(port->part.facts[FACT_ROLE], port_role_name(ROLE_VF));

		if (port->part.facts[FACT_DEVICE] &&
		    (has_physical ? is_physical(port) : is_virtual))
			node->ports.at[kept++] = *port;
	}
	node->ports.count = kept;
}

static void choose_rails(struct node *node)
{
	struct model_sum {
		uint64_t model;
		size_t ports;
		double bps;
	};
	TABLE(struct model_sum) sums = { 0 };
	const struct model_sum *best = NULL;

	vec_each(port, &node->ports) {
		struct model_sum *sum = must_have(table_get(&sums, port->model));

		sum->ports++;
		/* Among equals, and where no speed is known, InfiniBand is the likelier fabric. */
		sum->bps += (double)fact_number(port->part.facts[FACT_SPEED]) +
			    (port_is_ethernet(port) ? 1 : 2);
	}
	vec_each(sum, &sums)
		if (!best || sum->bps > best->bps)
			best = sum;
	node->rail_model = best ? best->model : 0;
	node->rail_count = best ? best->ports : 0;
	table_free(&sums);
	vec_each(port, &node->ports)
		if (port->model == node->rail_model && port_moved_bytes(port) > node->busiest_bytes)
			node->busiest_bytes = port_moved_bytes(port);
}

void node_finish(struct node *node)
{
	drop_other_ports(node);
	vec_sort(&node->devices, compare_device_names);
	vec_each(port, &node->ports) {
		struct part *device =
			node->devices.count
				? bsearch(&port->part, node->devices.at, node->devices.count,
					  sizeof(*device), compare_device_names)
				: NULL;

		if (device)
			join_device(&port->part, device);
		port->node = node;
		port->device = port->part.facts[FACT_DEVICE];
		port->number = (uint32_t)fact_number(port->part.facts[FACT_PORT]);
		port->card = hash_mix(hash_fact(port, FACT_BOARD_ID), hash_fact(port, FACT_DRIVER));
		port->model = hash_mix(port->card, hash_fact(port, FACT_LINK_LAYER));
	}
	vec_free(&node->devices);
	vec_sort(&node->ports, node_compare_places);
	choose_rails(node);
}

static double bytes_of(const struct node_port *port, enum tally bytes, enum tally packets)
{
	return isnan(port_count(port, bytes)) ? port_count(port, packets) * USUAL_PACKET_BYTES
					      : port_count(port, bytes);
}

double port_sent_bytes(const struct node_port *port)
{
	return bytes_of(port, TALLY_TX_BYTES, TALLY_TX_PKTS);
}

double port_moved_bytes(const struct node_port *port)
{
	double received = bytes_of(port, TALLY_RX_BYTES, TALLY_RX_PKTS);

	return port_sent_bytes(port) + (isnan(received) ? 0 : received);
}

/* The state is a label and a gauge of one name, of which the parser keeps the first. */
bool port_is_inactive(const struct node_port *port)
{
	const char *state = port->part.facts[FACT_STATE];

	for (unsigned down = 1; down < PORT_STATE_ACTIVE; down++)
		if (fact_is(state, port_state_name(down)) || fact_number(state) == down)
			return true;
	return false;
}

bool port_is_ethernet(const struct node_port *port)
{
	return fact_is(port->part.facts[FACT_LINK_LAYER], "Ethernet");
}
