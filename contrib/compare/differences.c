#include "differences.h"

#include "complaint.h"

static const enum fact port_settings[] = { FACT_BOARD_ID, FACT_FIRMWARE,       FACT_MTU,
					   FACT_PKEYS,	  FACT_PFC_PRIORITIES, FACT_GID_INDEX,
					   FACT_SM_LID,	  FACT_PCIE_BANDWIDTH };

/* One node's value of a setting. */
struct sample {
	const struct node *node;
	const struct node_port *port; /* NULL for a setting of the host */
	const char *value;
};

NAMED_VEC(samples, struct sample);

void add_difference(struct clues *found, const struct node *node, const struct node_port *port,
		    struct difference difference)
{
	uint64_t values =
		hash_mix(hash_text(difference.value), hash_text(or_empty(difference.usual)));

	if (!difference.name)
		difference.name = fact_keys[difference.setting]->name;
	difference.key = hash_mix(hash_mix(values, hash_text(difference.name)), node->kind);
	difference.kind = node->kind;

	struct difference *entry = must_have(table_get(&found->differences, difference.key));

	if (!entry->value)
		*entry = difference;
	must_add(&entry->hosts, node->name);
	if (port)
		must_add(&entry->devices, port->device);
	entry->ports += port != NULL;
}

/* Frees @samples. */
static void compare_samples(struct clues *found, enum fact setting, struct samples *samples)
{
	struct difference difference = { .setting = setting };

	vec_each(sample, samples)
		add_value(found, hash_text(sample->value));

	struct peers peers = compare_values(found);

	difference.with_usual = peers.with_usual;
	vec_each(sample, samples)
		if (!difference.usual && peers_agree(&peers) &&
		    hash_text(sample->value) == peers.usual)
			difference.usual = sample->value;
	for (size_t i = 0; peers.with_usual < peers.count && i < samples->count; i++) {
		difference.value = samples->at[i].value;
		if (!difference.usual || strcmp(difference.value, difference.usual) != 0)
			add_difference(found, samples->at[i].node, samples->at[i].port, difference);
	}
	vec_free(samples);
}

/* A port that is not active has no subnet manager and no P_Keys, which is no setting of its own. */
static bool is_comparable(const struct node_port *port, const struct rail *rail, enum fact setting)
{
	if ((setting == FACT_SM_LID || setting == FACT_PKEYS) && port_is_inactive(port))
		return false;
	return port->part.facts[setting] &&
	       (port->model == rail->model || setting == FACT_BOARD_ID);
}

static void compare_kernels(struct clues *found, const struct node_kind *kind)
{
	struct samples samples = { 0 };

	vec_each(node, &kind->nodes) {
		const char *kernel = (*node)->host.facts[FACT_KERNEL];

		if (kernel)
			must_add(&samples, (struct sample){ *node, NULL, kernel });
	}
	compare_samples(found, FACT_KERNEL, &samples);
}

static void compare_setting(struct clues *found, const struct rail *rail, enum fact setting)
{
	struct samples samples = { 0 };

	vec_each(port, &rail->ports) {
		const char *value = (*port)->part.facts[setting];

		if (is_comparable(*port, rail, setting))
			must_add(&samples, (struct sample){ (*port)->node, *port, value });
	}
	compare_samples(found, setting, &samples);
}

void find_differences(struct clues *found)
{
	vec_each(kind, &found->layout.kinds)
		compare_kernels(found, kind);
	for (size_t i = 0; i < LENGTH(port_settings); i++)
		vec_each(rail, &found->layout.rails)
			compare_setting(found, rail, port_settings[i]);
}
