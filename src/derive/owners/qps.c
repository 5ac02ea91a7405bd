#include "derive/owners/qps.h"

#include "derive/owners/members.h"
#include "tables/states.h"

static bool has_attribute(const struct entity *entity, const char *key)
{
	vec_each(label, &entity->labels)
		if (label->from_driver && strcmp(label->name, key) == 0)
			return true;
	return false;
}

static int add_attribute(void *context, const struct driver_attribute *attribute)
{
	static const enum label_type types[] = { [DRIVER_TEXT] = LABEL_TEXT,
						 [DRIVER_SIGNED] = LABEL_SIGNED,
						 [DRIVER_UNSIGNED] = LABEL_UNSIGNED };
	struct entity *entity = context;
	const char *key = attribute->key;

	/* cxgb4 repeats its keys for each queue. */
	for (unsigned n = 2; has_attribute(entity, key) && !entity->arena->failed; n++)
		key = arena_printf(entity->arena, "%.200s_%u", attribute->key, n);
	entity_add_label(entity, (struct label){ key, attribute->text, attribute->number,
						 types[attribute->type],
						 (uint8_t)(attribute->hex ? attribute->bits : 0),
						 .from_driver = true });
	return 0;
}

static void add_field(struct entity *entity, const char *name, bool is_there, uint32_t value)
{
	if (is_there)
		entity_add_number(entity, name, value);
}

static void add_address(struct entity *entity, const char *name, const struct endpoint *endpoint)
{
	char text[ENDPOINT_TEXT_SIZE];

	entity_add_text(entity, name, arena_text(entity->arena, endpoint_text(endpoint, text)));
}

static void describe_qp(struct entity *entity, const char *device, const struct listed_qp *listed,
			const struct owner *owner)
{
	const struct resource *qp = &listed->resource;
	const struct process_batch *process = owner->process;
	uint32_t pid = owner_pid(owner->id);

	entity_add_text(entity, "device", device);
	add_field(entity, "port", qp->has & HAS_PORT, qp->port);
	add_field(entity, "lqpn", qp->has & HAS_ID, qp->id);
	add_field(entity, "rqpn", qp->has & HAS_RQPN, qp->rqpn);
	entity_add_text(entity, "type", qp->has & HAS_TYPE ? qp_type_name(qp->type) : NULL);
	entity_add_text(entity, "subtype", qp->subtype);
	entity_add_text(entity, "state", qp->has & HAS_STATE ? qp_state_name(qp->state) : NULL);
	add_field(entity, "rq_psn", qp->has & HAS_RQ_PSN, qp->rq_psn);
	add_field(entity, "sq_psn", qp->has & HAS_SQ_PSN, qp->sq_psn);
	entity_add_text(entity, "path_mig_state",
			qp->has & HAS_MIGRATION ? qp_migration_name(qp->migration) : NULL);
	add_field(entity, "pdn", qp->has & HAS_PARENT, qp->parent);
	add_field(entity, "pid", pid, pid);
	add_field(entity, "tid", qp->tid && qp->tid != pid, qp->tid);
	entity_add_text(entity, "name",
			process		  ? process->stat.name
			: qp->kernel_name ? qp->kernel_name
					  : KEY_UNKNOWN);
	if (listed->connection) {
		add_address(entity, "local_addr", &listed->connection->local);
		add_address(entity, "peer_addr", &listed->connection->peer);
		entity_add_number(entity, "peer_port", listed->connection->peer.port);
	}
	resource_walk_driver(qp, add_attribute, entity);
}

void derive_qps(struct snapshot *snapshot, const struct usage *usage)
{
	vec_each(device, &usage->devices)
		vec_each(qp, &device->qps)
			describe_qp(entity_new(&snapshot->entities, &snapshot->arena, ENTITY_QP),
				    device->view->subject->device.name, qp,
				    usage_owner(usage, qp->owner));
}
