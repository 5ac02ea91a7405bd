/* The listing of queue pairs, with the fields that `rdma res show qp -dd` has. */
#include <string.h>

#include "report/members.h"
#include "tables/states.h"

#define QP_LABELS 14

static int count_attribute(void *count, const struct driver_attribute *attribute)
{
	(void)attribute;
	++*(size_t *)count;
	return 0;
}

struct listing {
	struct report *report;
	struct entity *entity;
};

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
	const struct listing *listing = context;
	struct entity *entity = listing->entity;
	const char *key = attribute->key;

	/* cxgb4 repeats its keys for each queue. */
	for (unsigned n = 2; has_attribute(entity, key) && !listing->report->arena.failed; n++)
		key = report_text(listing->report, "%.200s_%u", attribute->key, n);
	add_label(entity,
		  (struct label){ key, attribute->text, attribute->number, types[attribute->type],
				  (uint8_t)(attribute->hex ? attribute->bits : 0),
				  .from_driver = true });
	return 0;
}

static void add_field(struct entity *entity, const char *name, bool is_there, uint32_t value)
{
	if (is_there)
		add_number(entity, name, LABEL_UNSIGNED, value);
}

static void report_qp(struct report *report, const struct scene *scene, const char *device,
		      const struct listed_qp *listed)
{
	const struct resource *qp = &listed->resource;
	const struct process *process = scene_process(scene, listed->owner);
	uint32_t pid = process ? owner_pid(listed->owner) : 0;
	size_t attributes = 0;

	resource_walk_driver(qp, count_attribute, &attributes);

	struct entity *entity = report_add(report, ENTITY_QP, QP_LABELS + attributes, 0);

	if (!entity)
		return;
	add_text(entity, "device", device);
	add_field(entity, "port", qp->has & HAS_PORT, qp->port);
	add_field(entity, "lqpn", qp->has & HAS_ID, qp->id);
	add_field(entity, "rqpn", qp->has & HAS_RQPN, qp->rqpn);
	add_text(entity, "type", qp->has & HAS_TYPE ? qp_type_name(qp->type) : NULL);
	add_text(entity, "subtype", qp->subtype);
	add_text(entity, "state", qp->has & HAS_STATE ? qp_state_name(qp->state) : NULL);
	add_field(entity, "rq_psn", qp->has & HAS_RQ_PSN, qp->rq_psn);
	add_field(entity, "sq_psn", qp->has & HAS_SQ_PSN, qp->sq_psn);
	add_text(entity, "path_mig_state",
		 qp->has & HAS_MIGRATION ? qp_migration_name(qp->migration) : NULL);
	add_field(entity, "pdn", qp->has & HAS_PARENT, qp->parent);
	add_field(entity, "pid", pid, pid);
	add_field(entity, "tid", qp->tid && qp->tid != pid, qp->tid);
	add_text(entity, "name",
		 process	   ? process->stat.name
		 : qp->kernel_name ? qp->kernel_name
				   : KEY_UNKNOWN);
	resource_walk_driver(qp, add_attribute, &(struct listing){ report, entity });
}

void report_qps(struct report *report, const struct scene *scene)
{
	vec_each(device, &scene->devices.all)
		if (device->owners)
			vec_each(qp, &device->owners->qps)
				report_qp(report, scene, device->id.name, qp);
}
