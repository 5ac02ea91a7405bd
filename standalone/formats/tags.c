#include "formats/tags.h"

#include <inttypes.h>

const char *series_tag(const struct entity *entity, size_t position)
{
	static const char *const tags[ENTITY_KINDS][LENGTH(entity->keys)] = {
		[ENTITY_PORT] = { "device", "port" },	    [ENTITY_DEVICE] = { "device" },
		[ENTITY_GROUP_DEVICE] = { NULL, "device" }, [ENTITY_GPU] = { "gpu" },
		[ENTITY_HUGEPAGES] = { "size_bytes" },
	};

	if (position || (entity->kind != ENTITY_GROUP && entity->kind != ENTITY_GROUP_DEVICE))
		return position < LENGTH(entity->keys) ? tags[entity->kind][position] : NULL;
	/* Prometheus and Kubernetes have their own use for "job" and "pod". */
	return entity->grouping == BY_JOB   ? "slurm_job"
	       : entity->grouping == BY_POD ? "pod_uid"
					    : grouping_names[entity->grouping];
}

static bool repeats_a_key(const struct fact *fact, const struct label *label)
{
	vec_each(tag, &fact->tags)
		if (strcmp(tag->name, label->name) == 0)
			return true;
	return strcmp(label->name, "group_by") == 0 || strcmp(label->name, "key") == 0;
}

static void add_labels(struct arena *arena, struct facts *facts, const struct entity *entity)
{
	struct fact fact = { .help = "Always 1; the labels describe it.", .value = 1 };
	struct series series;
	size_t keys = 0;

	for (; series_tag(entity, keys); keys++)
		arena_add(arena, &fact.tags,
			  (struct tag){ series_tag(entity, keys), entity->keys[keys], true });
	vec_each(label, &entity->labels) {
		const char *value = label->type == LABEL_TEXT
					    ? label->text
					    : arena_printf(arena, "%" PRIu64, label->number);

		if (!repeats_a_key(&fact, label))
			arena_add(arena, &fact.tags, (struct tag){ label->name, value, false });
	}
	series_of(entity, METRIC_GAUGE, &series);
	fact.name = arena_printf(arena, "%s_info", series.plugin);
	if (fact.tags.count > keys || entity->kind == ENTITY_PORT)
		arena_add(arena, facts, fact);
}

static void add_finding(struct arena *arena, struct facts *facts, const struct finding *finding)
{
	struct fact fact = { "rdma_finding", "1 warning, 2 critical", .value = finding->severity };

	arena_add(arena, &fact.tags, (struct tag){ "rule", finding->rule, true });
	if (finding->device)
		arena_add(arena, &fact.tags, (struct tag){ "device", finding->device, true });
	if (finding->kind == ENTITY_PORT)
		arena_add(arena, &fact.tags,
			  (struct tag){ "port", arena_printf(arena, "%u", finding->port), true });
	arena_add(arena, facts, fact);
}

/* Two adapters that are missing may have had one name, and a series twice voids the whole file. */
static bool repeats_a_worse(const struct snapshot *snapshot, const struct finding *finding)
{
	for (const struct finding *worse = snapshot->findings.at; worse < finding; worse++)
		if (worse->rule == finding->rule && worse->kind == finding->kind &&
		    worse->port == finding->port &&
		    (!finding->device || strcmp(worse->device, finding->device) == 0))
			return true;
	return false;
}

struct facts facts_of(struct arena *arena, const struct snapshot *snapshot)
{
	struct facts facts = { 0 };

	/* A process's state changes from poll to poll, and each change would be a new series. */
	vec_each(entity, &snapshot->entities)
		if ((*entity)->kind != ENTITY_GROUP_DEVICE && !(*entity)->departed &&
		    ((*entity)->kind != ENTITY_GROUP || (*entity)->grouping != BY_PID))
			add_labels(arena, &facts, *entity);
	vec_each(finding, &snapshot->findings)
		if (!repeats_a_worse(snapshot, finding))
			add_finding(arena, &facts, finding);
	return facts;
}
