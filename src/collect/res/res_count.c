#include "collect/res/res_count.h"

#include "tables/aliases.h"
#include "tables/states.h"

static int mark_seen(struct res_counter *counter, const struct resource *resource)
{
	/* Every port has a QP 0 and a QP 1. Any other QP may gain its port during the dump. */
	bool is_per_port = resource->kind == RES_QP &&
			   (resource->type == QP_TYPE_SMI || resource->type == QP_TYPE_GSI);
	uint64_t id = (is_per_port ? (uint64_t)resource->port << 32 : 0) | resource->id;
	uint64_t bit = UINT64_C(1) << id % 64;
	struct seen_ids *seen = table_get(&counter->seen, id / 64);

	if (!seen)
		return -ENOMEM;
	if (resource->has & HAS_ID && seen->bits & bit)
		return 0;
	seen->bits |= bit;
	return 1;
}

struct res_count *res_counter_get(struct res_counter *counter, owner_id owner, owner_id holder)
{
	struct res_count *count = counter->last;

	if (count && count->owner == owner && count->holder == holder)
		return count;
	count = counter->last = table_get(&counter->counts, hash_mix(hash_mix(0, owner), holder));
	if (count) {
		count->kind = counter->kind;
		count->owner = owner;
		count->holder = holder;
	}
	return count;
}

static int add_attribute(void *context, const struct driver_attribute *attribute)
{
	struct res_count *count = context;
	enum metric_id id = alias_of_qp_attribute(attribute->key);

	if (id != METRIC_COUNT && attribute->type == DRIVER_UNSIGNED) {
		*(id == GROUP_SQ_WQES ? &count->sq_wqes : &count->rq_wqes) += attribute->number;
		count->has_wqes = true;
	}
	return 0;
}

int res_counter_add(struct res_counter *counter, const struct resource *resource, owner_id owner,
		    owner_id holder)
{
	int is_new = mark_seen(counter, resource);

	if (is_new <= 0)
		return is_new;
	if (++counter->objects > LIMIT_OBJECTS)
		return -E2BIG;

	struct res_count *count = res_counter_get(counter, owner, holder);

	if (!count)
		return -ENOMEM;
	count->objects++;
	count->pd_users += resource->users;
	/* An implicit on-demand region claims the whole address space, and registers nothing. */
	count->mr_bytes += resource->length == UINT64_MAX ? 0 : resource->length;
	if (resource->kind == RES_QP) {
		count->qps_rts += resource->state == QP_STATE_RTS;
		count->qps_error += resource->state == QP_STATE_ERR;
		resource_walk_driver(resource, add_attribute, count);
	}
	return 1;
}

void res_counter_free(struct res_counter *counter)
{
	table_free(&counter->counts);
	table_free(&counter->seen);
}
