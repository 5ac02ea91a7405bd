#include "layout.h"

#include "complaint.h"

/* So many nodes make a layout common, however large the cluster is. */
#define NODES_OF_A_SURE_KIND 8
/* An odd node is tried against the commonest kinds only, which keeps the search linear. */
#define KINDS_TRIED 8

/* The nodes whose rails are of one model, and in the same places. */
struct twins {
	uint64_t key;
	struct node_list nodes;
};

/* The kind of the nodes that have so many rails of one model. */
struct kind_of_shape {
	uint64_t shape;
	size_t kind;
};

struct node_port *port_at_same_place(const struct node *node, const struct node_port *port)
{
	if (!node->ports.count)
		return NULL;
	return bsearch(port, node->ports.at, node->ports.count, sizeof(*port), node_compare_places);
}

static uint64_t shape_of(const struct node *node)
{
	return hash_mix(node->rail_model, node->rail_count);
}

static uint64_t twins_key(const struct node *node)
{
	uint64_t key = shape_of(node);

	vec_each(port, &node->ports) {
		const char *pci = port->part.facts[FACT_PCI];

		if (port->model == node->rail_model)
			key = hash_mix(hash_mix(key, hash_text(pci ? pci : port->device)),
				       port->number);
	}
	return key;
}

/* The commonest first. Of equally common ones, that with more rails is the likelier to be whole. */
static int compare_twins(const void *a, const void *b)
{
	const struct node_list *one = &((const struct twins *)a)->nodes;
	const struct node_list *other = &((const struct twins *)b)->nodes;

	if (one->count != other->count)
		return ORDER(other->count, one->count);
	if (one->at[0]->rail_count != other->at[0]->rail_count)
		return ORDER(other->at[0]->rail_count, one->at[0]->rail_count);
	return strverscmp(one->at[0]->name, other->at[0]->name);
}

/* A fault is rare, so a layout that many nodes share may be how they were built. */
static bool is_common(const struct node_list *twins, size_t all_nodes)
{
	return twins->count >= NODES_OF_A_SURE_KIND ||
	       (twins->count >= 2 && 10 * twins->count > all_nodes);
}

/* Are the twins like @sample, but for cards that they have lost, gained or had replaced? */
static bool is_variant(const struct node_list *twins, const struct node *sample)
{
	const struct node *node = twins->at[0];
	size_t rails = sample->rail_count, of_rail_model = 0, unchanged = 0;
	size_t in_rail_places = 0, same_cards = 0, same_rails = 0;

	vec_each(port, &node->ports) {
		const struct node_port *usual = port_at_same_place(sample, port);
		bool is_in_rail_place = usual && usual->model == sample->rail_model;

		of_rail_model += port->model == sample->rail_model;
		unchanged += usual && usual->model == port->model;
		in_rail_places += is_in_rail_place;
		same_cards += is_in_rail_place && port->card == usual->card;
		same_rails += is_in_rail_place && port->model == usual->model;
	}
	if (2 * same_rails > rails && same_rails == node->rail_count)
		return true;
	if (node->may_be_built_so)
		return false;

	bool has_about_as_many = 2 * of_rail_model >= rails && of_rail_model < 2 * rails;

	/* Several nodes that lack half the rails, and the other cards too, are a smaller kind. */
	if (twins->count > 1)
		return has_about_as_many &&
		       (2 * of_rail_model > rails ||
			node->ports.count - of_rail_model >= sample->ports.count - rails);
	/* Other machines have cards at the same addresses, so those alone show no likeness. */
	return has_about_as_many || unchanged == node->ports.count ||
	       (same_cards && in_rail_places == rails && node->rail_count <= rails);
}

static void join_rail(struct layout *layout, struct node_port *port, size_t rail)
{
	port->rail = rail;
	must_add(&layout->rails.at[rail].ports, port);
}

/*
 * The third port of a model is on one rail with the third of each node that has as many, since
 * names and addresses may differ. A node that lacks a card is matched with @sample by place.
 */
static void place_ports(struct layout *layout, struct node *node, const struct node *sample)
{
	struct model_count {
		uint64_t model;
		size_t all, placed;
	};
	TABLE(struct model_count) counts = { 0 };

	vec_each(port, &node->ports)
		must_have(table_get(&counts, port->model))->all++;
	vec_each(port, &node->ports) {
		struct model_count *count = must_have(table_find(&counts, port->model));
		uint64_t key = hash_mix(hash_mix(node->kind, port->model),
					hash_mix(count->all, count->placed++));
		const struct node_port *usual = shape_of(node) == shape_of(sample)
							? NULL
							: port_at_same_place(sample, port);

		if (usual) {
			join_rail(layout, port, usual->rail);
			continue;
		}

		struct rail *rail = must_have(table_get(&layout->rails, key));

		rail->model = port->model;
		rail->is_main = port->model == sample->rail_model;
		join_rail(layout, port, (size_t)(rail - layout->rails.at));
	}
	table_free(&counts);
}

static void join_kind(struct layout *layout, const struct node_list *nodes, size_t kind)
{
	vec_each(node, nodes) {
		(*node)->kind = kind;
		must_add(&layout->kinds.at[kind].nodes, *node);
		place_ports(layout, *node, layout->kinds.at[kind].sample);
	}
}

/* The count of kinds, if the twins are a variant of none. */
static size_t kind_of_variant(const struct layout *layout, const struct node_list *twins)
{
	for (size_t kind = 0; kind < layout->kinds.count && kind < KINDS_TRIED; kind++)
		if (is_variant(twins, layout->kinds.at[kind].sample))
			return kind;
	return layout->kinds.count;
}

void layout_find(struct layout *layout, const struct node_list *nodes)
{
	TABLE(struct twins) all_twins = { 0 };
	TABLE(struct kind_of_shape) shapes = { 0 };

	vec_each(node, nodes) {
		struct twins *twins = must_have(table_get(&all_twins, twins_key(*node)));

		must_add(&twins->nodes, *node);
	}
	table_sort(&all_twins, compare_twins);
	vec_each(twins, &all_twins) {
		struct node *first = twins->nodes.at[0];
		const struct kind_of_shape *known = table_find(&shapes, shape_of(first));

		vec_each(node, &twins->nodes)
			(*node)->may_be_built_so = is_common(&twins->nodes, nodes->count);

		size_t kind = known ? known->kind : kind_of_variant(layout, &twins->nodes);

		if (kind == layout->kinds.count) {
			must_add(&layout->kinds, (struct node_kind){ .sample = first });
			must_have(table_get(&shapes, shape_of(first)))->kind = kind;
		}
		join_kind(layout, &twins->nodes, kind);
		vec_free(&twins->nodes);
	}
	table_free(&shapes);
	table_free(&all_twins);
}

void layout_free(struct layout *layout)
{
	vec_each(kind, &layout->kinds)
		vec_free(&kind->nodes);
	vec_each(rail, &layout->rails)
		vec_free(&rail->ports);
	vec_free(&layout->kinds);
	table_free(&layout->rails);
}
