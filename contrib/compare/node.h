/* What rdmacompare keeps of one node's report. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/arena.h"
#include "tables/metrics.h"

/* The labels and gauges that are kept. A port also has those of its device. */
enum fact {
	FACT_DEVICE,
	FACT_STATE,
	FACT_ROLE,
	FACT_LINK_LAYER,
	FACT_PORT_GUID,
	FACT_PKEYS,
	FACT_DRIVER,
	FACT_PCI,
	FACT_SLOT,
	FACT_BOARD_ID,
	FACT_FIRMWARE,
	FACT_KERNEL,
	/* The rest are numbers. */
	FACT_PORT,
	FACT_SPEED,
	FACT_MTU,
	FACT_PFC_PRIORITIES,
	FACT_GID_INDEX,
	FACT_SM_LID,
	FACT_PCIE_BANDWIDTH,
	FACT_HEALTH,
	FACT_PORTS_ACTIVE,
	FACTS
};

static inline bool fact_is_number(enum fact fact)
{
	return fact >= FACT_PORT;
}

/* The counters that are kept. A device's own go to its first port. */
enum tally {
	TALLY_TX_BYTES,
	TALLY_RX_BYTES,
	TALLY_TX_PKTS,
	TALLY_RX_PKTS,
	TALLY_RETRIES_EXCEEDED,
	TALLY_TIMEOUTS,
	TALLY_FAILED_REQUESTS,
	TALLY_RETRANSMITS,
	TALLY_OUT_OF_SEQUENCE,
	TALLY_LINK_DOWNS,
	TALLY_SYMBOL_ERRORS,
	TALLY_RECOVERIES,
	TALLY_FEC_UNCORRECTED,
	TALLY_RX_ERRORS,
	TALLY_PCIE_UNCORRECTABLE,
	TALLY_PCIE_CORRECTABLE,
	TALLY_TX_PAUSE,
	TALLY_ECN_MARKED,
	TALLY_XMIT_WAIT,
	TALLY_IP_TX_BYTES,
	TALLIES
};

/* The names of the facts and the counters in a report. */
extern const struct metric *const fact_keys[FACTS], *const tally_keys[TALLIES];

/* A port, a device or the host, as a report gives it. What the report lacks is NULL, or NAN. */
struct part {
	const char *facts[FACTS]; /* a number is in decimal digits */
	double totals[TALLIES], rises[TALLIES];
};

struct node_port {
	struct part part;
	struct node *node;
	const char *device;
	uint32_t number;
	uint64_t card;	/* the same for ports of one board and driver */
	uint64_t model; /* the same for those that also have one link layer */
	size_t rail;	/* its position among the fleet's rails */
};

/* Texts are NULL where the report lacks them. Release 0.2.0 gives no summary, slot or GUID. */
struct node_finding {
	const char *rule, *severity, *device, *port, *text, *summary, *slot, *port_guid;
	double began_s; /* since the epoch, or NAN */
	bool is_older;	/* it began before the report's period */
	bool harms_job;
};

struct node {
	const char *name;
	const char *prefix; /* the name that clush or pdsh put before the report, or NULL */
	double time_s, since_s;
	struct part host;
	const char *blame, *evidence;
	bool has_ports, has_findings; /* the report has these arrays, even if empty */
	VEC(struct node_port) ports;  /* in the order of node_compare_places() */
	VEC(struct part) devices;     /* only until node_finish() */
	VEC(struct node_finding) findings;
	struct arena arena; /* holds the texts */

	/* A node's rails are the ports of the model that has the most bandwidth in all. */
	uint64_t rail_model;
	size_t rail_count;
	double busiest_bytes; /* the most that one rail moved */
	size_t kind;	      /* its position among the fleet's kinds of node */
	bool may_be_built_so; /* enough nodes have the same layout that it may be no fault */
};

NAMED_VEC(node_list, struct node *);

static inline const char *or_empty(const char *text)
{
	return text ? text : "";
}

struct part part_empty(void);
/* False for what is absent. */
bool fact_is(const char *fact, const char *text);
/* 0 for what is absent, or no number. */
uint64_t fact_number(const char *fact);

struct node *node_new(void);
/* Joins the ports with their devices, and drops those that are not the end of a node's own link. */
void node_finish(struct node *node);
/* Accepts NULL. */
void node_free(struct node *node);

/* Orders ports by their PCI address or, without one, their device's name; then by number. */
int node_compare_places(const void *a, const void *b);

/* Was the report made with --since, after an earlier one? */
static inline bool node_has_period(const struct node *node)
{
	return !isnan(node->since_s);
}

/* A counter's rise where the report has a period, and else its total. */
static inline double port_count(const struct node_port *port, enum tally tally)
{
	return (node_has_period(port->node) ? port->part.rises : port->part.totals)[tally];
}

/* The bytes that the port sent; NAN if it counts neither bytes nor packets. */
double port_sent_bytes(const struct node_port *port);
/* The same, with those that it received. */
double port_moved_bytes(const struct node_port *port);
/* False also where the state is not known. */
bool port_is_inactive(const struct node_port *port);
bool port_is_ethernet(const struct node_port *port);
