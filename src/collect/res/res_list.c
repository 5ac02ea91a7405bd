#include "collect/res/res_list.h"

struct list_reader {
	struct owner_finder *finder;
	const struct res_query *query;
	struct res_list list;
	struct res_counter counter;
	const struct owned_object *parent; /* of the last object, and likely of the next */
	uint32_t port;			   /* likewise; a new QP has none, and always counts */
	bool port_is_excluded;
};

static int on_object(void *context, const struct resource *resource)
{
	struct list_reader *self = context;
	const struct res_query *query = self->query;
	struct arena *arena = &self->finder->out->arena;
	bool is_parent = query->kind == RES_CTX || query->kind == RES_PD;
	/* A QP's number is reused, so its PD is part of its key. */
	uint64_t key = (is_parent ? 0 : (uint64_t)resource->parent << 32) | resource->id;

	if (resource->port != self->port) {
		const struct input *in = self->finder->in;

		self->port = resource->port;
		self->port_is_excluded =
			self->port && !config_wants_port(in->config, in->device.name, self->port);
	}
	if (self->port_is_excluded)
		return 0;
	if (!self->parent || !(resource->has & HAS_PARENT) || self->parent->key != resource->parent)
		self->parent = parent_among(&query->parents->objects, resource);

	const struct owned_object *earlier = find_keyed(&query->earlier->objects, key);
	struct owned_object object = owner_find(self->finder, resource, earlier, self->parent);
	owner_id holder = self->parent && !is_parent ? self->parent->owner : object.owner;
	int is_new = res_counter_add(&self->counter, resource, object.owner, holder);

	if (is_new <= 0)
		return is_new;
	object.key = key;
	self->list.lost_a_thread |= resource->tid && !earlier && object.owner == OWNER_UNKNOWN;
	if (is_parent || (owner_pid(object.owner) && (!self->parent || object.owner != holder)))
		arena_add(arena, &self->list.objects, object);
	if (query->visit)
		query->visit(query->context, resource, object.owner, holder);
	return 0;
}

static struct res_list res_list_copy(struct arena *arena, const struct res_list *list)
{
	struct res_list copy = *list;

	arena_copy_items(arena, &copy.counts, &list->counts);
	arena_copy_items(arena, &copy.objects, &list->objects);
	return copy;
}

struct res_list res_list_read(struct owner_finder *finder, const struct res_query *query)
{
	const struct input *in = finder->in;
	struct arena *arena = &finder->out->arena;
	struct list_reader self = { finder, query, .counter.kind = query->kind };
	struct res_list *list = &self.list;

	if (query->pd_owners)
		vec_each(owner, query->pd_owners)
			arena->failed |= !res_counter_get(&self.counter, *owner, *owner);

	int err = resource_list(in->socket, in->device.index, query->kind, on_object, &self);

	if (err) {
		*list = res_list_copy(arena, query->earlier);
		list->lost_a_thread = false;
	} else {
		list->completed_ns = now_ns();
		arena_copy_items(arena, &list->counts, &self.counter.counts);
		vec_each(count, &list->counts)
			count->holder_had_pd =
				query->pd_owners && find_keyed(query->pd_owners, count->holder);
		vec_sort(&list->objects, compare_keys);
	}
	list->error = err;
	res_counter_free(&self.counter);
	res_note_error(finder, query->kind, list->error);
	return *list;
}

void res_list_name_processes(const struct res_list *list, struct batch *out)
{
	vec_each(count, &list->counts)
		if (owner_pid(count->owner))
			arena_add(&out->arena, &out->keys, count->owner);
	keys_sort(&out->keys);
}

void res_note_error(const struct owner_finder *finder, enum resource_kind kind, int err)
{
	static const char *const names[] = { [RES_CTX] = "contexts",
					     [RES_PD] = "PDs",
					     [RES_CQ] = "CQs",
					     [RES_MR] = "MRs",
					     [RES_QP] = "QPs",
					     [RES_CM_ID] = "cm_ids",
					     [RES_COUNTER] = "counter sets" };
	const char *device = finder->in->device.name;

	if (batch_check(finder->out, err) == -E2BIG)
		batch_note(finder->out, NOTE_FAULT,
			   "%s: more than the limit of %d %s: none is counted", device,
			   kind == RES_COUNTER ? LIMIT_COUNTER_SETS : LIMIT_OBJECTS, names[kind]);
	else if (err)
		batch_note(finder->out, NOTE_FAULT, "%s: cannot list %s: %s", device, names[kind],
			   error_text(err));
}
