#include "fleet.h"

#include "base/text.h"
#include "bounds.h"
#include "complaint.h"

/* The key of the member with this name, or the one that it would get. */
static uint64_t key_of(const struct fleet *fleet, const char *name)
{
	for (uint64_t key = hash_text(name);; key++) {
		const struct fleet_member *member = table_find(&fleet->members, key);

		if (!member || strcmp(member->name, name) == 0)
			return key;
	}
}

void fleet_tell_full(struct fleet *fleet)
{
	if (!fleet->is_full)
		tell("there are more than %d nodes, and the rest are left out", MOST_NODES);
	fleet->is_full = true;
}

/* NULL if the fleet is full. */
static struct fleet_member *get_member(struct fleet *fleet, const char *name)
{
	uint64_t key = key_of(fleet, name);
	struct fleet_member *member = table_find(&fleet->members, key);

	if (!member && fleet->members.count == MOST_NODES) {
		fleet_tell_full(fleet);
	} else if (!member) {
		member = must_have(table_get(&fleet->members, key));
		member->name = arena_text(&fleet->names, name);
		need_memory(!fleet->names.failed);
	}
	return member;
}

static void cut_domain(char short_name[HOST_SIZE], const char *name)
{
	text_copy(short_name, HOST_SIZE, name);
	short_name[strcspn(short_name, ".")] = '\0';
}

static void list_member(struct fleet *fleet, struct fleet_member *member)
{
	char short_name[HOST_SIZE];

	member->is_listed = true;
	if (!strchr(member->name, '.'))
		return;
	cut_domain(short_name, member->name);

	bool is_taken = table_find(&fleet->short_names, hash_text(short_name));

	must_have(table_get(&fleet->short_names, hash_text(short_name)))->listed =
		is_taken ? NULL : member->name;
}

const char *fleet_expect(struct fleet *fleet, const char *list)
{
	struct name_set hosts = { 0 };
	struct arena texts = { 0 };
	const char *fault = hostlist_expand(list, &hosts, &texts);

	for (size_t i = 0; !fault && i < hosts.count; i++) {
		struct fleet_member *member = get_member(fleet, hosts.at[i]);

		if (member && !member->is_listed)
			list_member(fleet, member);
	}
	vec_free(&hosts);
	arena_free(&texts);
	return fault;
}

static struct fleet_member *find_listed(const struct fleet *fleet, const char *name)
{
	struct fleet_member *member =
		name ? table_find(&fleet->members, key_of(fleet, name)) : NULL;

	return member && member->is_listed ? member : NULL;
}

/* Either the list or the report may lack the domain, or the list have the name that clush used. */
static struct fleet_member *member_for(struct fleet *fleet, const struct node *node)
{
	char short_name[HOST_SIZE];
	const struct short_name *known = table_find(&fleet->short_names, hash_text(node->name));
	const char *names[] = { node->name, short_name, node->prefix,
				known ? known->listed : NULL };

	cut_domain(short_name, node->name);
	for (size_t i = 0; i < LENGTH(names); i++) {
		struct fleet_member *member = find_listed(fleet, names[i]);

		if (member)
			return member;
	}
	return get_member(fleet, node->name);
}

void fleet_add(struct fleet *fleet, struct node *node)
{
	struct fleet_member *member = member_for(fleet, node);

	if (!member) {
		node_free(node);
		return;
	}

	const char *earlier = member->node ? member->node->prefix : NULL;

	if (earlier && node->prefix && strcmp(earlier, node->prefix) != 0 &&
	    !member->has_namesake) {
		tell("%s and %s both report as %s, so only the last counts; name them with --nodes",
		     earlier, node->prefix, node->name);
		member->has_namesake = true;
	}
	node_free(member->node);
	member->node = node;
	node->name = member->name;
}

static int compare_nodes(const void *a, const void *b)
{
	return strverscmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

void fleet_close(struct fleet *fleet)
{
	vec_each(member, &fleet->members) {
		if (member->node)
			must_add(&fleet->nodes, member->node);
		else
			must_add(&fleet->silent, member->name);
	}
	vec_sort(&fleet->nodes, compare_nodes);
	name_set_sort(&fleet->silent);
}

void fleet_free(struct fleet *fleet)
{
	vec_each(member, &fleet->members)
		node_free(member->node);
	table_free(&fleet->members);
	table_free(&fleet->short_names);
	vec_free(&fleet->nodes);
	vec_free(&fleet->silent);
	arena_free(&fleet->names);
}
