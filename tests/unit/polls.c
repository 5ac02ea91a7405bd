#include "polls.h"

#include "sched/subjects.h"

#define FIRST_POLL_NS (1000 * SECOND_NS)
#define RUN_NS MS_NS

struct poll_state this_poll;
struct derive_state remembered;

static struct config config;
static struct snapshot snapshot;

static struct subject *get_subject(enum subject_kind kind, uint64_t key)
{
	struct subject *subject = table_find(&this_poll.subjects[kind], key);

	if (subject)
		return subject;
	subject = table_get(&this_poll.subjects[kind], key);
	assert_non_null(subject);
	for (const struct collector *const *each = collectors; *each; each++)
		if ((*each)->per == kind && (!(*each)->is_wanted || (*each)->is_wanted(&config)))
			assert_int_equal(
				vec_add(&subject->results, (struct result){ .collector = *each }),
				0);
	return subject;
}

static void begin_poll(uint64_t began_ns)
{
	this_poll.number++;
	this_poll.began_ns = began_ns;
	this_poll.ended_ns = began_ns + 2 * RUN_NS;
	this_poll.ran_out = this_poll.lacked_threads = false;
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		vec_each(subject, &this_poll.subjects[kind])
			vec_each(result, &subject->results)
				result->is_new = result->is_fresh = false;
}

void polls_open(const char *const *lines, bool detailed)
{
	config = configured(lines, detailed);
	config.interval_ns = SECOND_NS;
	remembered = (struct derive_state){ 0 };
	snapshot = (struct snapshot){ 0 };
	this_poll = (struct poll_state){ .config = &config };
	get_subject(PER_HOST, 0);
	begin_poll(FIRST_POLL_NS);
}

void polls_close(void)
{
	subjects_free(&this_poll, NULL);
	derive_free(&remembered);
	arena_free(&snapshot.arena);
	config_free(&config);
}

const struct snapshot *poll_derive(void)
{
	assert_int_equal(derive(&remembered, &this_poll, 0, &snapshot), 0);
	begin_poll(this_poll.began_ns + config.interval_ns);
	return &snapshot;
}

void poll_device(uint64_t key, const char *name)
{
	struct device_id *device = &get_subject(PER_DEVICE, key)->device;

	*device = (struct device_id){ key, .has_netlink = true, .is_live = true, .last_port = 1 };
	text_copy(device->name, sizeof(device->name), name);
}

static void free_subject(struct subject *subject)
{
	vec_each(result, &subject->results) {
		batch_release(result->batch);
		batch_release(result->attempt);
	}
	vec_free(&subject->results);
}

void poll_remove(enum subject_kind kind, uint64_t key)
{
	table_drop(&this_poll.subjects[kind], subject, subject->key == key, free_subject(subject));
}

struct result *poll_result(const struct collector *collector, uint64_t subject)
{
	const struct result *result = result_of(get_subject(collector->per, subject), collector);

	if (!result)
		fail_msg("the options leave %s unread", collector->name);
	return (struct result *)result;
}

void *poll_batch(const struct collector *collector, uint64_t subject)
{
	struct result *result = poll_result(collector, subject);
	struct batch *batch = batch_new(collector->batch_size);

	assert_non_null(batch);
	batch->collector = collector;
	batch->subject = subject;
	batch->started_ns = this_poll.began_ns;
	batch->finished_ns = this_poll.began_ns + RUN_NS;
	batch_release(result->batch);
	batch_release(result->attempt);
	*result = (struct result){ collector, batch, .is_new = true, .is_fresh = true,
				   .took_ns = RUN_NS };
	return batch;
}

void poll_hang(const struct collector *collector, uint64_t subject)
{
	struct result *result = poll_result(collector, subject);

	result->is_pending = result->is_running = result->is_overdue = true;
}

struct entity *poll_port(uint64_t device)
{
	return batch_numbered(poll_batch(&ports_collector, device), ENTITY_PORT, "port", 1);
}

struct reading *poll_count(struct entity *entity, enum metric_id id, uint64_t total)
{
	entity_add_reading(entity, (struct reading){ &metrics[id], NAN, .total = total });
	return vec_last(&entity->readings);
}

struct process_batch *poll_process(owner_id id, const char *name)
{
	struct process_batch *process = poll_batch(&process_collector, id);

	text_copy(process->stat.name, sizeof(process->stat.name), name);
	process->memlock_bytes = UINT64_MAX;
	process->cgroup = process->job = process->pod = "";
	return process;
}

void poll_pds_of(uint64_t device, const owner_id *owners)
{
	struct res_pds_batch *pds = poll_batch(&res_pds_collector, device);
	struct arena *arena = &pds->batch.arena;

	pds->pds.completed_ns = pds->batch.finished_ns;
	for (; *owners; owners++) {
		arena_add(arena, &pds->pd_owners, *owners);
		arena_add(arena, &pds->pds.counts,
			  (struct res_count){ .kind = RES_PD,
					      .owner = *owners,
					      .holder = *owners,
					      .objects = 1,
					      .pd_users = 1 });
	}
	keys_sort(&pds->pd_owners);
	arena_copy_items(arena, &pds->context_owners, &pds->pd_owners);
}

struct res_qps_batch *poll_dump(uint64_t device)
{
	struct res_qps_batch *dump = poll_batch(&res_qps_collector, device);

	dump->qps.completed_ns = dump->batch.finished_ns;
	return dump;
}

struct res_count *poll_qps(struct res_qps_batch *dump, owner_id owner, uint64_t qps)
{
	struct arena *arena = &dump->batch.arena;

	if (owner_pid(owner))
		arena_add(arena, &dump->batch.keys, owner);
	keys_sort(&dump->batch.keys);
	arena_add(arena, &dump->qps.counts,
		  (struct res_count){
			  .kind = RES_QP, .owner = owner, .holder = owner, .objects = qps });
	return vec_last(&dump->qps.counts);
}

static bool is_same_key(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

const struct entity *derived(enum entity_kind kind, const char *key, const char *second_key)
{
	vec_each(entity, &snapshot.entities)
		if ((*entity)->kind == kind && is_same_key((*entity)->keys[0], key) &&
		    is_same_key((*entity)->keys[1], second_key))
			return *entity;
	return NULL;
}

const struct reading *derived_reading(const char *key, const char *second_key, enum metric_id id)
{
	vec_each(entity, &snapshot.entities)
		if (is_same_key((*entity)->keys[0], key) &&
		    is_same_key((*entity)->keys[1], second_key) && entity_reading(*entity, id))
			return entity_reading(*entity, id);
	return NULL;
}

double derived_value(const char *key, const char *second_key, enum metric_id id)
{
	const struct reading *reading = derived_reading(key, second_key, id);

	return reading ? reading->value : NAN;
}
