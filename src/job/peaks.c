#include "job/peaks.h"

#include <math.h>

#include "base/clock.h"
#include "base/maybe.h"
#include "job/adapter.h"

/* sysfs serves a driver's counters from a cache: by default for 10 ms, rounded up to a jiffy. */
#define CACHE_NS (20 * MS_NS)
#define SHORTEST_CACHED_WINDOW_NS (10 * CACHE_NS)

struct track {
	uint32_t port;
	struct stamped last[DIRECTIONS]; /* .after_ns is 0 until there is one */
	double highest_bps[DIRECTIONS];
	uint64_t quickest_ns; /* of its recent reads; 0 before the first */
};

struct peaks_job {
	struct job job;
	struct adapter adapter;
	VEC(struct track) tracks; /* as the adapter's ports */
	struct arena scratch;
	uint64_t publish_ns;
};

double peak_bps(const struct stamped *earlier, const struct stamped *later, uint64_t quickest_ns)
{
	/*
	 * What every read takes shifts both readings alike. Any delay beyond that may lie before or
	 * after the value was taken, and assuming too short a time would invent a burst: so this
	 * takes the middles of the reads, unless that could be over 5% too little.
	 */
	double middles = (double)(later->before_ns - earlier->before_ns + later->after_ns -
				  earlier->after_ns) /
			 2;
	double longest = (double)(later->after_ns - earlier->before_ns - quickest_ns);

	if (later->value < earlier->value || middles <= 0)
		return NAN;
	return (double)(later->value - earlier->value) * 8e9 /
	       (middles > longest / 1.05 ? middles : longest / 1.05);
}

static void track_sample(struct track *track, enum direction direction, struct stamped now,
			 uint64_t shortest_ns)
{
	struct stamped *last = &track->last[direction];

	if (last->after_ns && now.before_ns < last->before_ns + shortest_ns)
		return;
	if (last->after_ns)
		maybe_raise(&track->highest_bps[direction],
			    peak_bps(last, &now, track->quickest_ns));
	*last = now;
}

/* It falls at once and rises slowly: one delay proves nothing, but an adapter can turn slow. */
static void note_duration(struct track *track, uint64_t took_ns)
{
	if (!track->quickest_ns || took_ns < track->quickest_ns)
		track->quickest_ns = took_ns;
	else
		track->quickest_ns += (took_ns - track->quickest_ns) / 8;
}

static void sample_port(struct peaks_job *self, struct port *port, struct track *track)
{
	const struct adapter *adapter = &self->adapter;
	uint64_t before_ns = now_ns();
	struct samples samples = adapter_sample_port(&self->adapter, port, &self->scratch);
	uint64_t after_ns = now_ns();
	/* After a late tick the next comes early, and so short a window shows only noise. */
	uint64_t shortest_ns = self->job.env->config.peak_interval_ns / 2;

	if (track->port != port->number)
		*track = (struct track){ .port = port->number, .highest_bps = { NAN, NAN } };
	if (samples.count)
		note_duration(track, after_ns - before_ns);
	if (adapter->id.is_live && port->counters.needs_driver &&
	    (!adapter->socket || port->netlink_error)) {
		before_ns -= CACHE_NS;
		shortest_ns = shortest_ns > SHORTEST_CACHED_WINDOW_NS ? shortest_ns
								      : SHORTEST_CACHED_WINDOW_NS;
	}
	vec_each(sample, &samples)
		for (enum direction direction = TX; direction < DIRECTIONS; direction++)
			if (sample->metric == &metrics[TX_BYTES + direction] &&
			    !sample->at_ceiling && !adapter->gone)
				track_sample(track, direction,
					     (struct stamped){ sample->value, before_ns, after_ns },
					     shortest_ns);
	arena_reset(&self->scratch);
}

static void publish(struct peaks_job *self)
{
	struct peaks_batch *batch = batch_new(BATCH_PEAKS, sizeof(*batch));

	if (!batch)
		return;
	batch->batch.device = self->adapter.id.key;
	if (slice_reserve(&batch->batch.arena, &batch->peaks, self->tracks.count)) {
		vec_each(track, &self->tracks) {
			batch->peaks.at[batch->peaks.count++] =
				(struct peak){ track->port,
					       { track->highest_bps[TX], track->highest_bps[RX] } };
			track->highest_bps[TX] = track->highest_bps[RX] = NAN;
		}
	}
	env_publish(self->job.env, &batch->batch);
}

static void run(struct job *job)
{
	struct peaks_job *self = (struct peaks_job *)job;
	int err = adapter_begin(&self->adapter);

	for (size_t i = 0; !err && i < self->adapter.ports.count; i++) {
		if (i == self->tracks.count)
			err = vec_add(&self->tracks, (struct track){ .highest_bps = { NAN, NAN } });
		if (!err)
			sample_port(self, &self->adapter.ports.at[i], &self->tracks.at[i]);
	}
	adapter_end(&self->adapter);
	if (now_ns() >= self->publish_ns) {
		publish(self);
		self->publish_ns =
			now_ns() + job->env->config.interval_ns / PEAK_RECORDS_PER_INTERVAL;
	}
}

static void release(struct job *job)
{
	struct peaks_job *self = (struct peaks_job *)job;

	adapter_free(&self->adapter);
	vec_free(&self->tracks);
	arena_free(&self->scratch);
	free(self);
}

struct job *peaks_job_new(struct env *env, const struct device_id *device)
{
	struct peaks_job *self = env_new_job(env, sizeof(*self), run, release);

	if (!self)
		return NULL;
	self->adapter = (struct adapter){ .env = env, .id = *device, .purpose = FOR_PEAKS };
	return &self->job;
}
