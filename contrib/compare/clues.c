#include "clues.h"

#include <inttypes.h>

#include "complaint.h"

void add_value(struct clues *found, uint64_t value)
{
	must_add(&found->values, value);
}

struct peers compare_values(struct clues *found)
{
	size_t count = found->values.count;

	found->values.count = 0;
	return peers_compare(found->values.at, count);
}

void suspect_port(struct clues *found, const struct node_port *port, struct suspect suspect)
{
	suspect.host = port->node->name;
	suspect.device = port->device;
	suspect.port = port->part.facts[FACT_PORT];
	suspect.slot = port->part.facts[FACT_SLOT];
	suspect.port_guid = port->part.facts[FACT_PORT_GUID];
	must_add(&found->suspects, suspect);
}

void add_remark(struct clues *found, const char *host, const char *topic, const char *text)
{
	must_add(&found->remarks, (struct mention){ host, text, topic });
}

const char *port_text(struct clues *found, const struct node_port *port)
{
	return say(found, "%s:%" PRIu32, port->device, port->number);
}

const char *bps_text(struct clues *found, uint64_t bps)
{
	return say(found, "%.4gG", (double)bps / 1e9);
}

void clues_free(struct clues *found)
{
	layout_free(&found->layout);
	vec_free(&found->suspects);
	vec_free(&found->victims);
	vec_free(&found->unknown);
	vec_free(&found->remarks);
	vec_each(difference, &found->differences) {
		vec_free(&difference->hosts);
		vec_free(&difference->devices);
	}
	table_free(&found->differences);
	vec_free(&found->values);
	arena_free(&found->arena);
}
