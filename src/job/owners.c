#include "job/owners.h"

#include "base/clock.h"

/* A dump that takes more than this share of the interval waits until it is less of the time. */
#define DUMP_SHARE 20
/* A dump that would earn more was hung or suspended, not busy. */
#define LONGEST_REST_NS (3600 * SECOND_NS)
/* While a list keeps failing, the last complete one stands this long. */
#define LONGEST_STAND_IN_NS (300 * SECOND_NS)

struct list {
	struct tally tally;
	uint64_t completed_ns; /* 0 while there is none */
	int error;	       /* of the last attempt */
};

/* What costs no device command to learn. */
struct fingerprint {
	uint64_t owners; /* of the contexts and PDs, whose ids are not reused */
	uint64_t totals;
};

struct owners_job {
	struct job job;
	struct device_id device;
	struct attribution attribution;
	struct list lists[RES_QP + 1];
	struct sets sets;
	bool wants_sets;
	struct gains gains;
	uint64_t first_gain;

	struct fingerprint dumped;
	uint64_t dumped_ns, not_before_ns;
	bool must_settle; /* new QPs pass through their states just after they appear */
	bool failed;
	struct backoff retry;

	/* During a run. */
	uint64_t started_ns;
	struct netlink *socket;
	struct owners_batch *batch;
	struct tally counting;
	VEC(struct listed_qp) qps;
};

static int add_to_hash(void *context, const struct resource *resource)
{
	uint64_t *hash = context;

	*hash = hash_mix(*hash, (uint64_t)resource->id << 32 | resource->tid);
	return 0;
}

static int take_fingerprint(const struct owners_job *self, struct fingerprint *out)
{
	static const enum metric_id telling[] = { DEVICE_QP, DEVICE_CQ, DEVICE_MR };
	struct nldev_totals totals;
	int err = nldev_get_totals(self->socket, self->device.index, &totals);

	*out = (struct fingerprint){ 0 };
	for (size_t i = 0; !err && i < LENGTH(telling); i++)
		out->totals = hash_mix(out->totals, totals.count[telling[i] - DEVICE_QP]);
	for (enum resource_kind kind = RES_CTX; !err && kind <= RES_PD; kind++)
		err = resource_list(self->socket, self->device.index, kind, add_to_hash,
				    &out->owners);
	return err;
}

static int keep_qp(struct owners_job *self, const struct resource *qp, owner_id owner)
{
	struct arena *arena = &self->batch->batch.arena;
	struct listed_qp listed = { *qp, owner };

	if (self->qps.count >= LIMIT_LISTED_QPS ||
	    (qp->port && !config_wants_port(&self->job.env->config, self->device.name, qp->port)))
		return 0;
	listed.resource.kernel_name = qp->kernel_name ? arena_text(arena, qp->kernel_name) : NULL;
	listed.resource.subtype = qp->subtype ? arena_text(arena, qp->subtype) : NULL;
	listed.resource.driver.bytes = arena_copy(arena, qp->driver.bytes, qp->driver.size);
	listed.resource.whole = (struct payload){ 0 };
	return vec_add(&self->qps, listed);
}

static int count_object(void *context, const struct resource *resource)
{
	struct owners_job *self = context;
	owner_id owner;
	int err = attribution_learn(&self->attribution, resource, &owner);
	int is_new = err ? err : tally_add(&self->counting, resource, owner);

	if (is_new > 0 && resource->kind == RES_QP && self->job.env->config.list_qps)
		return keep_qp(self, resource, owner);
	return is_new < 0 ? is_new : 0;
}

static bool wants_list(const struct config *config, enum resource_kind kind)
{
	if (kind == RES_QP)
		return config->list_qps || config_wants_any(config, GROUP_QP, GROUP_RQ_WQES);
	if (kind == RES_MR)
		return config_wants_any(config, GROUP_MR, GROUP_MR_BYTES);
	return kind != RES_CQ || config->wanted[GROUP_CQ];
}

static void dump_list(struct owners_job *self, enum resource_kind kind)
{
	struct list *list = &self->lists[kind];
	int err = resource_list(self->socket, self->device.index, kind, count_object, self);

	attribution_finish_list(&self->attribution, kind, !err);
	map_free(&self->counting.seen);
	tally_free(err ? &self->counting : &list->tally);
	if (!err) {
		list->tally = self->counting;
		list->completed_ns = now_ns();
	} else if (kind == RES_QP) {
		self->qps.count = 0;
	}
	self->counting = (struct tally){ 0 };
	list->error = err;
}

static void dump(struct owners_job *self, struct fingerprint now, bool changed)
{
	const struct config *config = &self->job.env->config;
	int error = 0;

	self->dumped_ns = now_ns();
	for (enum resource_kind kind = RES_CTX; kind <= RES_QP; kind++) {
		struct list *list = &self->lists[kind];

		if (!wants_list(config, kind))
			continue;
		/* Without the lists before it, this one would lose departed threads' owners. */
		if (is_shortage(error))
			list->error = error;
		else
			dump_list(self, kind);
		error = list->error ? list->error : error;
	}

	uint64_t took_ns = now_ns() - self->dumped_ns;
	uint64_t rest_ns = took_ns * DUMP_SHARE;

	if (rest_ns > config->interval_ns)
		self->not_before_ns = self->dumped_ns + took_ns +
				      (rest_ns < LONGEST_REST_NS ? rest_ns : LONGEST_REST_NS);
	self->dumped = now;
	self->must_settle = changed;
	self->failed = error;
	backoff_record(&self->retry, error);
}

static bool is_due(struct owners_job *self, bool changed)
{
	const struct config *config = &self->job.env->config;
	uint64_t now = now_ns();

	if (config->list_qps)
		return true;
	/* Half an interval early, or a poll that comes a moment too soon would add a whole one. */
	return now >= self->not_before_ns &&
	       (changed || self->must_settle || (self->failed && backoff_due(&self->retry)) ||
		now + config->interval_ns / 2 >= self->dumped_ns + config->qp_interval_ns);
}

static void describe_lists(struct owners_job *self)
{
	static const char *const names[] = { "context", "PD", "CQ", "MR", "QP" };
	struct owners_batch *batch = self->batch;
	size_t holdings = 0;

	for (enum resource_kind kind = RES_CTX; kind <= RES_QP; kind++) {
		struct list *list = &self->lists[kind];

		if (list->error == -E2BIG)
			batch_note(&batch->batch, NOTE_FAULT,
				   "%s: more than the limit of %d %ss: they are not counted",
				   self->device.name, LIMIT_OBJECTS, names[kind]);
		else if (list->error)
			batch_note(&batch->batch, NOTE_FAULT, "%s: cannot list %ss: %s",
				   self->device.name, names[kind], error_text(list->error));
		if (list->error && now_ns() > list->completed_ns + LONGEST_STAND_IN_NS) {
			tally_free(&list->tally);
			list->completed_ns = 0;
		}
		holdings += list->tally.holdings.count;
	}
	if (!slice_reserve(&batch->batch.arena, &batch->holdings, holdings))
		return;
	for (enum resource_kind kind = RES_PD; kind <= RES_QP; kind++) {
		const struct list *list = &self->lists[kind];

		batch->is_current &= !list->error || (kind != RES_PD && !list->completed_ns);
		if (!list->completed_ns)
			continue;
		batch->known |= tally_gives(kind);
		if (!batch->listed_ns || list->completed_ns < batch->listed_ns)
			batch->listed_ns = list->completed_ns;
		vec_each(holding, &list->tally.holdings)
			batch->holdings.at[batch->holdings.count++] = *holding;
	}
}

static bool holds_anything(const void *context, owner_id owner)
{
	const struct owners_job *self = context;

	for (enum resource_kind kind = RES_PD; kind <= RES_QP; kind++)
		if (map_get(&self->lists[kind].tally.by_owner, owner))
			return true;
	return false;
}

static void read_sets(struct owners_job *self)
{
	struct sets_request request = { self->socket, &self->device, &self->attribution,
					holds_anything, self };
	struct batch *batch = &self->batch->batch;
	int err = sets_read(&self->sets, &request, &self->gains);

	self->batch->has_read_sets = !err;
	if (err == -E2BIG)
		batch_note(batch, NOTE_FAULT,
			   "%s: more than the limit of %d counter sets: none is reported",
			   self->device.name, LIMIT_COUNTER_SETS);
	else if (err)
		batch_note(batch, NOTE_FAULT, "%s: cannot list counter sets: %s", self->device.name,
			   error_text(err));
}

static bool begin_batch(struct owners_job *self)
{
	self->batch = batch_new(BATCH_OWNERS, sizeof(*self->batch));
	if (!self->batch)
		return false;
	self->batch->batch.device = self->device.key;
	/* It can vouch only for the moment of the fingerprint, however long a dump took since. */
	self->batch->batch.started_ns = self->started_ns;
	return true;
}

/* @err is that of the fingerprint. */
static void publish(struct owners_job *self, struct fingerprint now, int err)
{
	struct batch *batch = &self->batch->batch;

	self->batch->is_current = !err && now.owners == self->dumped.owners;
	describe_lists(self);
	if (!err && self->wants_sets)
		read_sets(self);
	slice_copy(&batch->arena, &self->batch->gains, &self->gains);
	self->batch->first_gain = self->first_gain;
	self->batch->has_sets = self->sets.last.all.count;
	slice_copy(&batch->arena, &self->batch->qps, &self->qps);

	if (err)
		batch_note(batch, NOTE_FAULT, "%s: cannot list its resources: %s",
			   self->device.name, error_text(err));
	if (self->qps.count >= LIMIT_LISTED_QPS)
		batch_note(batch, NOTE_FAULT,
			   "%s: the limit of %d listed QPs is reached: the rest are only counted",
			   self->device.name, LIMIT_LISTED_QPS);
	if (self->attribution.proc_error)
		batch_note(batch, NOTE_FAULT, "owners are unknown: %s/proc: %s",
			   env_root(self->job.env),
			   self->attribution.proc_error == -ESRCH
				   ? "not of our PID namespace"
				   : error_text(self->attribution.proc_error));
	vec_free(&self->qps);
	env_publish(self->job.env, batch);
}

static void survey(struct owners_job *self)
{
	struct fingerprint now;
	int err = take_fingerprint(self, &now);
	bool changed = !self->dumped_ns || now.owners != self->dumped.owners ||
		       now.totals != self->dumped.totals;
	bool must_dump = !err && is_due(self, changed);

	/*
	 * The dump may outlast the poll, which must not cost the owners their traffic and errors.
	 * Not with a listing of QPs, though: an early batch would blank it.
	 */
	if (must_dump && self->dumped_ns && !self->job.env->config.list_qps && begin_batch(self))
		publish(self, now, err);
	if (!begin_batch(self))
		return;
	if (must_dump)
		dump(self, now, changed);
	publish(self, now, err);
}

static void run(struct job *job)
{
	struct owners_job *self = (struct owners_job *)job;

	if (netlink_take(&job->env->sockets, &self->socket))
		return;
	self->started_ns = now_ns();
	attribution_begin(&self->attribution);
	survey(self);
	attribution_end(&self->attribution);
	netlink_give_back(&job->env->sockets, self->socket);
}

static void release(struct job *job)
{
	struct owners_job *self = (struct owners_job *)job;

	for (enum resource_kind kind = RES_CTX; kind <= RES_QP; kind++)
		tally_free(&self->lists[kind].tally);
	attribution_free(&self->attribution);
	sets_free(&self->sets);
	vec_free(&self->gains);
	free(self);
}

struct job *owners_job_new(struct env *env, const struct device_id *device)
{
	struct owners_job *self = env_new_job(env, sizeof(*self), run, release);

	if (!self)
		return NULL;
	self->job.is_patient = true;
	self->device = *device;
	self->attribution.env = env;
	self->sets.counters = (struct counters){ .env = env, .purpose = FOR_SETS };
	self->wants_sets = config_may_want_sets(&env->config);
	return &self->job;
}

void owners_job_update(struct job *job, const struct device_id *device, uint64_t first_gain)
{
	struct owners_job *self = (struct owners_job *)job;
	size_t done = (size_t)(first_gain - self->first_gain);

	self->device = *device;
	self->first_gain = first_gain;
	self->gains.count -= done;
	if (self->gains.count)
		memmove(self->gains.at, self->gains.at + done,
			self->gains.count * sizeof(*self->gains.at));
}
