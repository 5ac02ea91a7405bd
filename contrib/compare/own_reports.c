#include "own_reports.h"

#include "base/maybe.h"
#include "complaint.h"
#include "snapshot.h"
#include "tables/rules.h"

/* The bit error rate to which NVIDIA's cabling guide says that cables are tested. */
#define GOOD_CABLES_BER 1e-15
#define MARGIN_FOR_CHANCE 4

/* RULE_COUNT for a rule of a later release. */
static size_t rule_order(const char *name)
{
	const struct rule *rule = rule_find(name);

	return rule ? (size_t)(rule - rules) : RULE_COUNT;
}

/* Among the suspects with a finding, the critical come first, and then the graver rules. */
static size_t rank_of(size_t order, bool is_critical)
{
	return is_critical ? order : RULE_COUNT + 1 + order;
}

static bool is_at(const struct node_finding *finding, const struct node_port *port)
{
	return finding->device && strcmp(finding->device, port->device) == 0 &&
	       (!finding->port || fact_number(finding->port) == port->number);
}

static double errors_of(const struct node_port *port)
{
	double errors = 0;

	maybe_add(&errors, port_count(port, TALLY_RX_ERRORS));
	maybe_add(&errors, port_count(port, port_is_ethernet(port) ? TALLY_FEC_UNCORRECTED
								   : TALLY_SYMBOL_ERRORS));
	return errors;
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
	vec_each(port, &node->ports)
		errors += is_at(finding, port) ? errors_of(port) : 0;
	return errors;
}

/* Returns whether the finding makes the node a suspect. */
static bool take_finding(struct clues *found, const struct node *node,
			 const struct node_finding *finding)
{
	const char *rule = finding->rule ? finding->rule : "finding";
	const char *text = finding->summary ? finding->summary
			   : finding->text  ? finding->text
					    : rule;
	bool is_critical = fact_is(finding->severity, health_names[HEALTH_CRITICAL]);
	size_t order = rule_order(rule);
	bool may_harm = is_critical || (order < RULE_COUNT && rules[order].flags & HARMS_JOBS);

	if (finding->is_older)
		text = say(found, "%s, which was there before", text);
	/* Release 0.2.0 gives no summary, and does not say whether the job needed the port. */
	if (!(finding->summary ? finding->harms_job : may_harm)) {
		add_remark(found, node->name, rule, text);
		return false;
	}
	must_add(&found->suspects,
		 (struct suspect){ node->name, finding->device, finding->port, rule, text,
				   finding->slot, finding->port_guid,
				   .suspicion = finding->is_older ? SUSPECT_OLDER_FINDING
								  : SUSPECT_NEW_FINDING,
				   .order = rank_of(order, is_critical),
				   .weight = weight_of(node, finding, order) });
	return true;
}

static bool is_named_first(const struct node_port *port, const char *text)
{
	uint64_t number;

	return text_take(&text, port->device) && text_take(&text, ":") &&
	       text_take_u64(&text, &number) && number == port->number;
}

/*
 * A node also blames itself for errors, too few for a finding, on a port that then gave up. But
 * when a rank crashes all give up, and among many nodes some good cable has made a few errors.
 */
static void take_own_fault(struct clues *found, const struct node *node,
			   const struct node_port *port)
{
	double bits =
		(double)fact_number(port->part.facts[FACT_SPEED]) * (node->time_s - node->since_s);
	const char *reason = rules[RULE_link_errors].name;

	if (errors_of(port) < MARGIN_FOR_CHANCE * GOOD_CABLES_BER * bits)
		add_remark(found, node->name, reason, node->evidence);
	else
		suspect_port(found, port,
			     (struct suspect){ .reason = reason,
					       .text = node->evidence,
					       .suspicion = SUSPECT_NEW_FINDING,
					       .order = rank_of(RULE_link_errors, false),
					       .weight = errors_of(port) });
}

/* NULL if the node could tell. */
static const char *doubt_of(const struct node *node)
{
	if (fact_is(node->blame, "unknown"))
		return node->evidence ? node->evidence : "no cause given";
	if (fact_number(node->host.facts[FACT_HEALTH]) == HEALTH_UNKNOWN)
		return "its health is unknown; rdmastat --health says why";
	return node->has_findings ? NULL : "health is not selected";
}

void take_own_reports(struct clues *found, const struct node_list *nodes)
{
	vec_each(node, nodes) {
		bool is_suspect = false;

		vec_each(finding, &(*node)->findings)
			is_suspect |= take_finding(found, *node, finding);
		if (!is_suspect && (*node)->evidence && fact_is((*node)->blame, "own_fault"))
			vec_each(port, &(*node)->ports)
				if (is_named_first(port, (*node)->evidence))
					take_own_fault(found, *node, port);
		if (doubt_of(*node))
			must_add(&found->unknown,
				 (struct mention){ (*node)->name, doubt_of(*node), NULL });
	}
}
