#include "answer.h"

#include "bandwidth.h"
#include "complaint.h"
#include "differences.h"
#include "outliers.h"
#include "own_reports.h"
#include "rail_use.h"
#include "victims.h"

/* So many nodes with one fault at one port share its cause, such as a switch. */
#define SUSPECTS_OF_A_COMMON_CAUSE 3

static int compare_suspects(const void *a, const void *b)
{
	const struct suspect *one = a, *other = b;

	if (one->suspicion != other->suspicion)
		return ORDER(one->suspicion, other->suspicion);
	if (one->order != other->order)
		return ORDER(one->order, other->order);
	if (one->weight != other->weight)
		return ORDER(other->weight, one->weight);

	int order = strverscmp(one->host, other->host);

	return order ? order : strverscmp(one->text, other->text);
}

static uint64_t key_of_place(const char *host, const char *device, const char *port)
{
	return hash_mix(hash_mix(hash_text(host), hash_text(or_empty(device))),
			hash_text(or_empty(port)));
}

/* Keeps the first reason for each port. A whole device's reason covers its ports. */
static void drop_repeated_suspects(struct clues *found)
{
	TABLE(uint64_t) named = { 0 };
	size_t kept = 0;

	vec_each(suspect, &found->suspects) {
		uint64_t key = key_of_place(suspect->host, suspect->device, suspect->port);

		if (table_find(&named, key) ||
		    (suspect->device &&
		     table_find(&named, key_of_place(suspect->host, suspect->device, NULL))))
			continue;
		need_memory(table_get(&named, key) &&
			    table_get(&named, key_of_place(suspect->host, NULL, NULL)));
		found->suspects.at[kept++] = *suspect;
	}
	found->suspects.count = kept;
	table_free(&named);
}

/* Drops the mentions of hosts that are in @odd_hosts, and adds the other hosts to that set. */
static void mention_once(struct mentions *mentions, struct name_set *odd_hosts)
{
	size_t kept = 0;

	name_set_sort(odd_hosts);
	vec_each(mention, mentions)
		if (!name_set_has(odd_hosts, mention->host))
			mentions->at[kept++] = *mention;
	mentions->count = kept;
	vec_each(mention, mentions)
		must_add(odd_hosts, mention->host);
}

static void list_odd_hosts(struct answer *answer)
{
	struct clues *found = &answer->found;

	vec_each(suspect, &found->suspects)
		must_add(&answer->odd_hosts, suspect->host);
	mention_once(&found->victims, &answer->odd_hosts);
	mention_once(&found->unknown, &answer->odd_hosts);
	vec_each(difference, &found->differences) {
		name_set_sort(&difference->hosts);
		vec_each(host, &difference->hosts)
			must_add(&answer->odd_hosts, *host);
	}
	name_set_sort(&answer->odd_hosts);
}

const char *suspect_text(struct answer *answer, const struct suspect *suspect)
{
	const char *slot = suspect->slot, *guid = suspect->port_guid;

	if (!slot && !guid)
		return suspect->text;
	return say(&answer->found, "%s (%s%s%s%s%s)", suspect->text, slot ? "slot " : "",
		   or_empty(slot), slot && guid ? ", " : "", guid ? "GUID " : "", or_empty(guid));
}

/* A list of hosts may be longer than say() allows. */
static const char *joined(struct clues *found, const char *first, const char *second)
{
	char *text = must_have(arena_alloc(&found->arena, strlen(first) + strlen(second) + 1));

	stpcpy(stpcpy(text, first), second);
	return text;
}

static void blame_first_suspects(struct answer *answer)
{
	struct clues *found = &answer->found;
	const struct suspect *first = found->suspects.at;
	struct name_set hosts = { 0 };

	while (hosts.count < found->suspects.count &&
	       strcmp(first[hosts.count].text, first->text) == 0) {
		const char *host = first[hosts.count].host;

		must_add(&hosts, host);
	}
	answer->conclusion = CONCLUSION_NODE;
	answer->in_text = hosts.count;
	answer->text =
		joined(found, hostlist_fold(&hosts, &found->arena),
		       answer->in_text == 1
			       ? say(found, " is the likely cause: %s", suspect_text(answer, first))
			       : say(found, " are the likely cause: %s", first->text));
	if (hosts.count >= SUSPECTS_OF_A_COMMON_CAUSE && first->suspicion != SUSPECT_SILENT)
		add_remark(found, NULL, "common_cause",
			   say(found,
			       "%zu nodes have the same fault: look at what they share, such as a "
			       "switch or the subnet manager",
			       hosts.count));
	vec_free(&hosts);
}

static bool has_remark(const struct clues *found, const char *topic)
{
	vec_each(remark, &found->remarks)
		if (strcmp(remark->topic, topic) == 0)
			return true;
	return false;
}

static const char *text_of_none(const struct clues *found)
{
	if (has_remark(found, "congestion"))
		return "nothing points at a node, but a part of the fabric is congested";
	return found->differences.count ? "nothing points at the network, but the nodes differ"
					: "nothing points at the network";
}

static void conclude(struct answer *answer, size_t silent)
{
	struct clues *found = &answer->found;
	size_t victims = found->victims.count;

	if (silent > answer->nodes) {
		answer->conclusion = CONCLUSION_UNKNOWN;
		answer->text = say(found, "cannot tell: %zu of %zu nodes gave no report", silent,
				   silent + answer->nodes);
	} else if (found->suspects.count) {
		blame_first_suspects(answer);
	} else if (4 * found->unknown.count > answer->nodes) {
		answer->conclusion = CONCLUSION_UNKNOWN;
		answer->text = say(found, "cannot tell: %zu of %zu nodes could not",
				   found->unknown.count, answer->nodes);
	} else if (victims) {
		answer->conclusion = CONCLUSION_FABRIC;
		answer->text =
			say(found,
			    "no node is suspect, but %zu %s%s%s: look at the switches, or for a "
			    "rank that crashed",
			    victims, victims == 1 ? "is a victim" : "are victims",
			    found->hit_rail ? " on the rail of " : "", or_empty(found->hit_rail));
	} else {
		answer->text = text_of_none(found);
	}
}

void answer_find(struct answer *answer, const struct fleet *fleet)
{
	struct clues *found = &answer->found;

	*answer = (struct answer){ .nodes = fleet->nodes.count };
	vec_each(host, &fleet->silent)
		must_add(&found->suspects,
			 (struct suspect){ *host, .reason = "no_report", .text = "gave no report",
					   .suspicion = SUSPECT_SILENT });
	layout_find(&found->layout, &fleet->nodes);
	find_rail_use(found);
	find_kernel_stack(found, &fleet->nodes);
	take_own_reports(found, &fleet->nodes);
	find_differences(found);
	find_less_bandwidth(found);
	find_outliers(found);
	find_victims(found, &fleet->nodes);

	vec_sort(&found->suspects, compare_suspects);
	drop_repeated_suspects(found);
	list_odd_hosts(answer);
	conclude(answer, fleet->silent.count);
}

bool answer_has_odd_node(const struct answer *answer)
{
	return answer->found.suspects.count || answer->found.victims.count ||
	       answer->found.differences.count;
}

void answer_free(struct answer *answer)
{
	clues_free(&answer->found);
	vec_free(&answer->odd_hosts);
}
