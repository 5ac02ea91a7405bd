/* The batches as they stand at the end of a poll, and the steps that make a report of them. */
#pragma once

#include "base/clock.h"
#include "job/lookup.h"
#include "report/build.h"
#include "report/device.h"

/* How long a single report waits for a dump, and after which any other says that it is missing. */
#define DUMP_PATIENCE_SECONDS 30
#define DUMP_PATIENCE_NS (DUMP_PATIENCE_SECONDS * SECOND_NS)

struct scene {
	struct env *env;
	struct devices devices;
	struct batch *latest[BATCH_KINDS]; /* of the host's jobs */
	struct keys owners;		   /* the processes that hold anything */
	const char *pmem_flush;

	uint64_t began_ns, deadline_ns;
	uint64_t time_ns;	   /* when the counters were read */
	bool is_late[BATCH_KINDS]; /* a job of the host's is still busy */
	bool lost_owners;	   /* a shortage kept us from looking them up */
	bool too_many_processes;

	struct history dropped;
};

/* The latest batch of a host's job if it is from this poll, else NULL. */
static inline const void *scene_fresh(const struct scene *scene, enum batch_kind kind)
{
	const struct batch *batch = scene->latest[kind];

	return batch && batch->started_ns >= scene->began_ns ? batch : NULL;
}

/* The device's counters if they came in this poll and by its deadline, else NULL. */
static inline const struct ports_batch *scene_ports(const struct scene *scene,
						    const struct device *device)
{
	const struct ports_batch *ports = device->ports;

	return ports && ports->batch.started_ns >= scene->began_ns &&
			       ports->batch.finished_ns <= scene->deadline_ns
		       ? ports
		       : NULL;
}

static inline bool scene_is_gone(const struct scene *scene, const struct device *device)
{
	return scene_ports(scene, device) && device->ports->gone;
}

/* Who an owner is, as last seen; NULL for one that is not known. */
static inline const struct process *scene_process(const struct scene *scene, owner_id owner)
{
	const struct processes_batch *batch = (const void *)scene->latest[BATCH_PROCESSES];

	return batch ? find_keyed(&batch->processes, owner) : NULL;
}

/* In the order of the entities. The steps that have a past of their own have their own headers. */
void report_ports(struct report *report, struct scene *scene);
void report_devices(struct report *report, struct scene *scene);
void report_qps(struct report *report, const struct scene *scene);
void report_system(struct report *report, struct scene *scene);
