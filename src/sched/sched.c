#include "sched/sched.h"

#include "collect/rtnl_wait.h"
#include "sched/subjects.h"

/* While some task is slow, the others' batches are looked at this often. */
#define STEP_NS (20 * MS_NS)
/* The steps grow to this while no task starts or waits for a thread. */
#define LONGEST_STEP_NS (100 * MS_NS)
/* Waking this much too late means that the whole process was stopped. */
#define SUSPENSION_NS (250 * MS_NS)
#define MOST_SUSPENSIONS 3
/* Samplers may be this many intervals ahead of the reports. */
#define INTERVALS_OF_SAMPLES 4
#define MOST_ROOM_FOR_SAMPLERS 16384

static void free_shared(void *argument)
{
	struct shared *shared = argument;

	for (struct batch *batch = mailbox_take(&shared->mailbox), *next; batch; batch = next) {
		next = batch->next;
		batch_release(batch);
	}
	env_free(&shared->env);
	free(shared);
}

static bool is_lookup(const struct collector *collector)
{
	return collector->per == PER_PROCESS || collector->per == PER_USER;
}

/* Each lookup has a lane of its own. For NULL this gives the number of lanes. */
static size_t narrow_lane_of(const struct collector *lookup)
{
	size_t lane = LANE_FIRST_NARROW;

	for (const struct collector *const *each = collectors; *each != lookup; each++)
		lane += is_lookup(*each);
	return lane;
}

int sched_init(struct sched *sched, struct config *config)
{
	sched->shared = calloc(1, sizeof(*sched->shared));
	if (!sched->shared)
		return -ENOMEM;
	env_init(&sched->shared->env, config);
	sched->poll.config = &sched->shared->env.config;

	int err = pool_new(narrow_lane_of(NULL), sched->poll.config->peak_interval_ns, free_shared,
			   sched->shared, &sched->pool);

	if (err)
		free_shared(sched->shared);
	return err;
}

bool sched_stop(struct sched *sched)
{
	subjects_free(&sched->poll, sched->pool);
	vec_free(&sched->poll.stuck_before);
	return pool_stop(sched->pool);
}

static uint64_t overdue_after_ns(const struct sched *sched, const struct result *result)
{
	return MAX(time_allowed_ns(sched->poll.config), result->collector->patience_ns);
}

/* Time in which the whole process was stopped does not count against a task. */
static uint64_t time_taken_ns(const struct sched *sched, uint64_t from_ns, uint64_t to_ns)
{
	return to_ns - MIN(MAX(from_ns, sched->resumed_ns), to_ns);
}

/*
 * What a source depends on may be halfway through a change, so after one the source is read again
 * at once, and then at waits that double. A read falls due halfway between two polls, so that their
 * jitter cannot move it.
 */
static uint64_t next_read_ns(const struct config *config, const struct batch *last,
			     const struct batch *batch)
{
	uint64_t wait_ns = batch->period_ns, half_ns = config->interval_ns / 2;

	if (last && batch->collector->after && last->signature != batch->signature)
		wait_ns = 0;
	else if (last && batch->collector->after)
		wait_ns = MIN(wait_ns, 2 * (batch->started_ns - last->started_ns));
	return wait_ns > half_ns ? batch->started_ns + wait_ns - half_ns : 0;
}

/* A run without a result leaves the last batch, unless the source has long been failing. */
static void take_attempt(struct sched *sched, struct result *result, struct batch *attempt)
{
	result->attempt = attempt;
	if (attempt->status == COLLECT_UNCHANGED || !result->batch ||
	    attempt->finished_ns <= result->batch->finished_ns + LONGEST_STAND_IN_NS)
		return;
	batch_release(result->batch);
	result->batch = NULL;
	result->is_new = result->is_fresh = result->is_standing = false;
	sched->has_new_devices = true;
}

static void take_batch(struct sched *sched, struct result *result, struct batch *batch)
{
	const struct collector *collector = result->collector;
	const struct config *config = sched->poll.config;

	batch_release(result->attempt);
	result->attempt = NULL;
	if (batch->status) {
		take_attempt(sched, result, batch);
		return;
	}
	result->next_read_ns = next_read_ns(config, result->batch, batch);
	if (collector->is_sampler)
		batch->earlier = result->batch;
	else
		batch_release(result->batch);
	result->batch = batch;
	result->took_ns = result->is_overdue
				  ? batch->finished_ns - batch->started_ns
				  : time_taken_ns(sched, batch->started_ns, batch->finished_ns);
	sched->has_new_devices |=
		collector == &discovery_collector || collector->finds == PER_FUNCTION;
	result->is_new = true;
	result->is_fresh =
		collector->is_sampler || result->took_ns <= overdue_after_ns(sched, result);
	result->was_late =
		!result->is_fresh || (result->was_late && result->took_ns > config->deadline_ns);
}

static void receive(struct sched *sched)
{
	for (struct batch *batch = mailbox_take(&sched->shared->mailbox), *next; batch;
	     batch = next) {
		const struct result *result = result_of(
			table_find(&sched->poll.subjects[batch->collector->per], batch->subject),
			batch->collector);

		next = batch->next;
		if (result)
			take_batch(sched, (struct result *)result, batch);
		else
			batch_release(batch);
	}
}

/* Sees how far a run has come, and raises *until_ns to when this poll stops waiting for it. */
static void watch(struct sched *sched, struct result *result, uint64_t now, uint64_t *until_ns)
{
	/* A single report has no next poll to make up for what is slow. */
	uint64_t wait_ns = sched->is_one_shot ? overdue_after_ns(sched, result)
					      : time_allowed_ns(sched->poll.config);
	uint64_t since_ns;

	if (!result->is_pending)
		return;

	enum task_state state = pool_state(sched->pool, &result->task->task, &since_ns);
	uint64_t in_state_ns = time_taken_ns(sched, since_ns, now);

	result->is_pending = state != TASK_IDLE;
	result->is_running = state == TASK_RUNNING;
	sched->is_busy |= state == TASK_QUEUED;
	result->has_queued |= state == TASK_QUEUED && in_state_ns >= STEP_NS;
	/* Behind lookups that hang, a new process must not stay out of the reports for ever. */
	if (state == TASK_RUNNING || (state == TASK_QUEUED && is_lookup(result->collector)))
		result->is_overdue |= in_state_ns >= overdue_after_ns(sched, result);
	if (state == TASK_RUNNING && result->collector->per == PER_DEVICE &&
	    !result->collector->is_sampler && in_state_ns >= sched->poll.config->deadline_ns / 2)
		rtnl_wait_watch(result, result->task->task.tid, now, sched->poll.config);
	if (state != TASK_IDLE && result->task->poll == sched->poll.number)
		*until_ns = MAX(*until_ns, MAX(since_ns, sched->resumed_ns) + wait_ns);
}

/* Processes and users come in thousands, and all may block on one lock or server. */
static size_t lane_of(const struct sched *sched, const struct result *result)
{
	if (is_lookup(result->collector))
		return narrow_lane_of(result->collector);
	if (result->collector->per == PER_HOST)
		return LANE_PROMPT;
	return result->batch && result->took_ns < sched->poll.config->deadline_ns / 10 ? LANE_PROMPT
										       : LANE_SLOW;
}

static bool is_renamed(const struct subject *subject, const struct result *result)
{
	return result->task && strcmp(result->task->input.device.name, subject->device.name) != 0;
}

static int start_sampler(struct sched *sched, const struct subject *subject, struct result *result)
{
	uint64_t since_ns;

	sched->shared->mailbox.room_for_samples =
		MIN(sched->poll.subjects[PER_DEVICE].count * INTERVALS_OF_SAMPLES *
			    SAMPLER_BATCHES_PER_INTERVAL,
		    MOST_ROOM_FOR_SAMPLERS);
	/* A sampler's input cannot change under it. Replacing a stuck one would pile up threads. */
	if (result->task && (!is_renamed(subject, result) ||
			     pool_state(sched->pool, &result->task->task, &since_ns) != TASK_IDLE))
		return 0;
	pool_retire(sched->pool, (struct task *)result->task);
	if (!(result->task = task_new(result->collector, sched->shared, subject->key)))
		return -ENOMEM;
	result->task->input.device = subject->device;
	pool_repeat(sched->pool, &result->task->task);
	return 0;
}

/* Is this poll's run under way, within the @part of the deadline for which others wait for it? */
static bool is_worth_awaiting(const struct sched *sched, const struct result *result, uint64_t now,
			      unsigned part)
{
	return result && result->is_pending && result->task->poll == sched->poll.number &&
	       time_taken_ns(sched, sched->poll.began_ns, now) <
		       sched->poll.config->deadline_ns / part;
}

/* The first poll is slow. Later, devices take turns, or all would take the RTNL lock at once. */
static bool take_slow_poll(const struct poll_state *poll, const struct subject *subject,
			   struct result *result)
{
	uint64_t slow_ns = poll->config->slow_interval_ns, interval_ns = poll->config->interval_ns;
	uint64_t place = (uint64_t)(subject - poll->subjects[result->collector->per].at);
	uint64_t *due_ns = &result->next_slow_poll_ns;

	if (poll->began_ns < *due_ns)
		return slow_ns == interval_ns;
	*due_ns = *due_ns ? next_tick_ns(*due_ns, slow_ns, poll->began_ns)
			  : poll->began_ns + slow_ns - place * interval_ns % slow_ns -
				    interval_ns / 2;
	return true;
}

static const struct result *optional_result(const struct sched *sched,
					    const struct subject *subject,
					    const struct collector *earlier)
{
	if (!earlier)
		return NULL;
	return result_of(earlier->per == PER_HOST ? sched->poll.subjects[PER_HOST].at : subject,
			 earlier);
}

/* A source is read at its cadence, and at once after a rename or a new signature in @after. */
static bool is_due(const struct poll_state *poll, const struct subject *subject,
		   const struct result *result, const struct batch *after)
{
	return !result->batch || poll->began_ns >= result->next_read_ns ||
	       is_renamed(subject, result) ||
	       (after && after->signature != result->batch->signature);
}

/* Gives a run its turn in this poll, if it may run now. Returns 1 if it started one. */
static int start(struct sched *sched, const struct subject *subject, struct result *result,
		 uint64_t now)
{
	const struct collector *collector = result->collector;
	const struct batch *after =
		collector->after ? fresh_batch(subject, collector->after) : NULL;
	const struct result *optional = optional_result(sched, subject, collector->optional_after);
	const struct stuck_run *stuck =
		find_keyed(&sched->poll.stuck_before, run_key(subject, collector));

	result->is_barred = stuck;
	if (stuck)
		rtnl_wait_watch(result, stuck->thread, now, sched->poll.config);
	if (stuck || (collector->after && !after) || is_worth_awaiting(sched, optional, now, 2))
		return 0;
	result->had_turn = true;
	if (collector->is_sampler)
		return start_sampler(sched, subject, result);
	if (result->is_pending || !is_due(&sched->poll, subject, result, after))
		return 0;
	if (!result->task && !(result->task = task_new(collector, sched->shared, subject->key)))
		return -ENOMEM;
	result->task->input.device = subject->device;
	result->task->input.after = batch_hold(after);
	result->task->input.optional_after = batch_hold(optional ? optional->batch : NULL);
	result->task->input.previous = batch_hold(result->batch);
	result->task->input.is_slow_poll = take_slow_poll(&sched->poll, subject, result);
	result->task->poll = sched->poll.number;
	result->is_pending = true;
	result->is_overdue = result->has_queued = false;
	sched->is_busy = true;
	pool_start(sched->pool, &result->task->task, lane_of(sched, result));
	return 1;
}

/* Takes what has come, and starts what may run. Sets until when to wait for the runs under way. */
static int step(struct sched *sched, uint64_t now, uint64_t *until_ns)
{
	struct poll_state *poll = &sched->poll;
	int err = 0;

	*until_ns = 0;
	sched->is_busy = false;
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		vec_each(subject, &poll->subjects[kind])
			vec_each(result, &subject->results)
				watch(sched, result, now, until_ns);
	/* A task that was idle just now has published all that it had. */
	receive(sched);
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++) {
		if ((kind != PER_DEVICE && kind != PER_FUNCTION) || sched->has_new_devices)
			err = subjects_follow(poll, kind, sched->pool) ? -ENOMEM : err;
		if (kind == PER_FUNCTION && !err)
			sched->has_new_devices = false;
		/* A device is read under the name that this poll finds, unless the list is slow. */
		if (kind == PER_DEVICE &&
		    is_worth_awaiting(sched,
				      result_of(poll->subjects[PER_HOST].at, &discovery_collector),
				      now, 4))
			continue;
		vec_each(subject, &poll->subjects[kind]) {
			vec_each(result, &subject->results) {
				int started =
					result->had_turn ? 0 : start(sched, subject, result, now);

				err = started < 0 ? started : err;
				if (started > 0)
					*until_ns = MAX(*until_ns, now + STEP_NS);
			}
		}
	}
	return err;
}

static void begin_poll(struct sched *sched, uint64_t now)
{
	struct poll_state *poll = &sched->poll;

	if (poll->number++ && now > poll->ended_ns + poll->config->interval_ns + SUSPENSION_NS)
		sched->resumed_ns = now;
	poll->began_ns = now;
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++) {
		vec_each(subject, &poll->subjects[kind]) {
			vec_each(result, &subject->results) {
				result->is_new = result->is_fresh = result->had_turn = false;
				if (result->collector->is_sampler) {
					batch_release(result->batch);
					result->batch = NULL;
				}
			}
		}
	}
	pool_begin_round(sched->pool);
}

/* One read may be missed. A source that runs after another stands only while that one answers. */
static bool is_standing(const struct poll_state *poll, const struct subject *subject,
			const struct result *result)
{
	const struct batch *batch = result->batch;

	if (!batch || result->is_new || poll->began_ns >= batch->started_ns + 2 * batch->period_ns)
		return false;
	if (!result->collector->after)
		return true;

	const struct batch *after = fresh_batch(subject, result->collector->after);

	return after && after->signature == batch->signature;
}

static void end_poll(struct sched *sched, uint64_t now)
{
	struct poll_state *poll = &sched->poll;

	poll->ended_ns = now;
	poll->dropped_samples = sched->shared->mailbox.dropped_samples;
	poll->ran_out = atomic_exchange(&sched->shared->ran_out, false);
	poll->lacked_threads = false;
	vec_each(device, &poll->subjects[PER_DEVICE])
		rtnl_wait_settle(device);
	for (enum subject_kind kind = 0; kind < SUBJECT_KINDS; kind++)
		vec_each(subject, &poll->subjects[kind])
			vec_each(result, &subject->results)
				result->is_standing = is_standing(poll, subject, result);
	vec_each(device, &poll->subjects[PER_DEVICE])
		vec_each(result, &device->results)
			poll->lacked_threads |= result->is_pending && result->has_queued &&
						!result->is_overdue && !result->collector->after &&
						!result->collector->patience_ns;
}

/* Each run gets its full time from when it has a thread, but the next poll must not be pushed. */
static uint64_t longest_poll_ns(const struct config *config)
{
	return MAX(config->deadline_ns + config->deadline_ns / 4,
		   MIN(config->interval_ns / 2, 2 * config->deadline_ns));
}

int sched_poll(struct sched *sched, bool is_one_shot)
{
	uint64_t now = now_ns(), step_ns = STEP_NS, until_ns;
	uint64_t end_ns = is_one_shot ? UINT64_MAX / 2 : now + longest_poll_ns(sched->poll.config);
	int err = 0;

	sched->is_one_shot = is_one_shot;
	begin_poll(sched, now);
	for (int suspensions = 0;;) {
		uint64_t before_ns = now;

		err = step(sched, now, &until_ns) ? -ENOMEM : err;
		until_ns = MIN(until_ns, end_ns);
		step_ns = sched->is_busy ? STEP_NS : MIN(2 * step_ns, LONGEST_STEP_NS);
		pool_wait(sched->pool, MIN(until_ns, now + step_ns));
		if (now >= until_ns)
			break;
		now = now_ns();
		/* The whole process was stopped. Restart the deadline, or all would look hung. */
		if (now > before_ns + SUSPENSION_NS && suspensions++ < MOST_SUSPENSIONS) {
			sched->resumed_ns = now;
			end_ns += now - before_ns;
		}
	}
	end_poll(sched, now_ns());
	return err;
}
