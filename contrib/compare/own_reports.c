#include "own_reports.h"

#include "base/maybe.h"
#include "complaint.h"
#include "snapshot.h"
#include "tables/rules.h"

/* RULE_COUNT for a rule of a later release. */
static size_t rule_order(const char *name)
{
	const struct rule *rule = rule_find(name);

	return rule ? (size_t)(rule - rules) : RULE_COUNT;
}

static bool rule_harms(size_t order)
{
	return order < RULE_COUNT && rules[order].flags & HARMS_JOBS;
}

static bool is_at(const struct node_finding *finding, const struct node_port *port)
{
	return finding->device && strcmp(finding->device, port->device) == 0 &&
	       (!finding->port || fact_number(finding->port) == port->number);
}

static bool is_on_unused_rails(const struct clues *found, const struct node *node,
			       const struct node_finding *finding)
{
	bool has_port = false;

	vec_each(port, &node->ports) {
		if (!is_at(finding, port))
			continue;
		if (!found->layout.rails.at[port->rail].is_unused)
			return false;
		has_port = true;
	}
	return has_port;
}

/*
 * Among findings of one rule, a cause comes before its effects. But a switch passes damaged frames
 * on at once, so there the cause is the port that counted the most.
 */
static double weight_of(const struct node *node, const struct node_finding *finding, size_t order)
{
	double errors = 0;

	if (order != RULE_link_errors)
		return isnan(finding->began_s) ? -INFINITY : -finding->began_s;
	vec_each(port, &node->ports) {
		if (is_at(finding, port)) {
			maybe_add(&errors, port_count(port, TALLY_RX_ERRORS));
			maybe_add(&errors,
				  port_count(port, port_is_ethernet(port) ? TALLY_FEC_UNCORRECTED
									  : TALLY_SYMBOL_ERRORS));
		}
	}
	return errors;
}

static void take_finding(struct clues *found, const struct node *node,
			 const struct node_finding *finding)
{
	const char *rule = finding->rule ? finding->rule : "finding";
	const char *text = finding->summary ? finding->summary
			   : finding->text  ? finding->text
					    : rule;
	bool is_critical =
		finding->severity && strcmp(finding->severity, health_names[HEALTH_CRITICAL]) == 0;
	size_t order = rule_order(rule);

	if (!(is_critical || rule_harms(order)) || is_on_unused_rails(found, node, finding)) {
		add_remark(found, node->name, rule, text);
		return;
	}
	must_add(&found->suspects,
		 (struct suspect){ node->name, finding->device, finding->port, rule, text,
				   finding->slot, finding->port_guid,
				   .suspicion = finding->is_older ? SUSPECT_OLDER_FINDING
								  : SUSPECT_NEW_FINDING,
				   .order = order + (is_critical ? 0 : RULE_COUNT + 1),
				   .weight = weight_of(node, finding, order) });
}

/* NULL if the node could tell. */
static const char *doubt_of(const struct node *node)
{
	if (node->blame && strcmp(node->blame, health_names[HEALTH_UNKNOWN]) == 0)
		return node->evidence ? node->evidence : "no cause given";
	if (fact_number(node->host.facts[FACT_HEALTH]) == HEALTH_UNKNOWN)
		return "its health is unknown; rdmastat --health says why";
	return node->has_findings ? NULL : "health is not selected";
}

void take_own_reports(struct clues *found, const struct node_list *nodes)
{
	vec_each(node, nodes) {
		vec_each(finding, &(*node)->findings)
			take_finding(found, *node, finding);
		if (doubt_of(*node))
			must_add(&found->unknown,
				 (struct mention){ (*node)->name, doubt_of(*node), NULL });
	}
}
