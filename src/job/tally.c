#include "job/tally.h"

#include "tables/aliases.h"
#include "tables/states.h"

#define BIT(id) (1U << HELD(id))

unsigned tally_gives(enum resource_kind kind)
{
	static const unsigned gives[RES_SET + 1] = {
		[RES_PD] = BIT(GROUP_PD),
		[RES_CQ] = BIT(GROUP_CQ),
		[RES_MR] = BIT(GROUP_MR) | BIT(GROUP_MR_BYTES),
		[RES_QP] = BIT(GROUP_QP) | BIT(GROUP_QP_RTS) | BIT(GROUP_QP_ERROR),
	};

	return gives[kind];
}

static int mark_seen(struct tally *tally, const struct resource *resource)
{
	/* Every port has a QP 0 and a QP 1. Any other QP may gain its port during the dump. */
	bool is_per_port = resource->kind == RES_QP && resource->type <= QP_TYPE_GSI;
	uint64_t id = (is_per_port ? (uint64_t)resource->port << 32 : 0) | resource->id;
	uint64_t bits = map_get(&tally->seen, id / 64), bit = UINT64_C(1) << id % 64;

	if (!(resource->has & HAS_ID))
		return 1;
	if (bits & bit)
		return 0;
	return map_put(&tally->seen, id / 64, bits | bit) ? -ENOMEM : 1;
}

static struct holding *holding_of(struct tally *tally, owner_id owner)
{
	uint64_t position = map_get(&tally->by_owner, owner);

	if (position)
		return &tally->holdings.at[position - 1];
	if (vec_add(&tally->holdings, (struct holding){ .owner = owner }) ||
	    map_put(&tally->by_owner, owner, tally->holdings.count))
		return NULL;
	return vec_last(&tally->holdings);
}

static int add_attribute(void *context, const struct driver_attribute *attribute)
{
	struct holding *holding = context;
	enum metric_id id = alias_of_qp_attribute(attribute->key);

	if (id != METRIC_COUNT && attribute->type == DRIVER_UNSIGNED) {
		holding->count[HELD(id)] += attribute->number;
		holding->known |= BIT(id);
	}
	return 0;
}

int tally_add(struct tally *tally, const struct resource *resource, owner_id owner)
{
	int is_new = mark_seen(tally, resource);

	if (is_new <= 0)
		return is_new;
	if (++tally->objects > LIMIT_OBJECTS)
		return -E2BIG;
	/* A bare context is no use of the fabric: libraries open one on every device they find. */
	if (resource->kind == RES_CTX)
		return 1;

	struct holding *holding = holding_of(tally, owner);

	if (!holding)
		return -ENOMEM;

	uint64_t *count = holding->count;

	count[HELD(GROUP_PD)] += resource->kind == RES_PD;
	count[HELD(GROUP_CQ)] += resource->kind == RES_CQ;
	count[HELD(GROUP_MR)] += resource->kind == RES_MR;
	/* An implicit on-demand region claims the whole address space, and registers nothing. */
	count[HELD(GROUP_MR_BYTES)] += resource->length == UINT64_MAX ? 0 : resource->length;
	if (resource->kind == RES_QP) {
		count[HELD(GROUP_QP)]++;
		count[HELD(GROUP_QP_RTS)] += resource->state == QP_STATE_RTS;
		count[HELD(GROUP_QP_ERROR)] += resource->state == QP_STATE_ERR;
		resource_walk_driver(resource, add_attribute, holding);
	}
	return 1;
}

void tally_free(struct tally *tally)
{
	vec_free(&tally->holdings);
	map_free(&tally->by_owner);
	map_free(&tally->seen);
	tally->objects = 0;
}
