/* Samples a device's byte counters on every tick, and reports the highest rates. */
#include <math.h>

#include "collect/port/peak_rate.h"
#include "collect/port/port_set.h"

/* sysfs serves a driver's counters from a cache: by default for 10 ms, rounded up to a jiffy. */
#define CACHE_NS (20 * MS_NS)
#define SHORTEST_CACHED_WINDOW_NS (10 * CACHE_NS)

struct track {
	uint64_t port;
	struct stamped last[DIRECTIONS]; /* .after_ns is 0 until there is a sample */
	double highest_bps[DIRECTIONS];	 /* since the last batch; NAN for none */
	uint64_t quickest_ns;		 /* of the port's recent reads; 0 before the first */
};

struct peaks_state {
	struct port_set set;
	TABLE(struct track) tracks;
	uint64_t publish_ns;
};

static void track_sample(struct track *track, size_t direction, struct stamped now,
			 uint64_t shortest_ns)
{
	struct stamped *last = &track->last[direction];

	if (last->after_ns && now.before_ns < last->before_ns + shortest_ns)
		return;

	double bps = last->after_ns ? peak_bps(last, &now, track->quickest_ns) : NAN;

	if (!last->after_ns || isnan(track->highest_bps[direction]) ||
	    bps > track->highest_bps[direction])
		track->highest_bps[direction] = bps;
	*last = now;
}

/* The quickest read falls at once and rises slowly: one delay is chance, many are the norm. */
static void note_duration(struct track *track, uint64_t took_ns)
{
	if (!track->quickest_ns || took_ns < track->quickest_ns)
		track->quickest_ns = took_ns;
	else
		track->quickest_ns += (took_ns - track->quickest_ns) / 8;
}

static void sample_port(struct port_set *set, struct port *port, bool may_ask_state,
			struct track *track)
{
	struct dev_reader *reader = &set->reader;
	struct entity sample = { .arena = &reader->out->arena };
	/* After a late tick the next comes early, and so short a window shows only noise. */
	uint64_t shortest_ns = reader->env->config.peak_interval_ns / 2;
	uint64_t before_ns = now_ns();

	port_sample(set, port, may_ask_state, &sample);

	uint64_t after_ns = now_ns();

	if (sample.readings.count)
		note_duration(track, after_ns - before_ns);
	if (reader->device.is_live && port->counters.needs_driver &&
	    (!reader->socket || port->netlink_error)) {
		before_ns -= CACHE_NS;
		shortest_ns = MAX(shortest_ns, SHORTEST_CACHED_WINDOW_NS);
	}
	for (size_t i = 0; i < DIRECTIONS; i++) {
		const struct reading *bytes = entity_reading(&sample, directions[i].bytes);

		if (bytes && !bytes->is_saturated && !reader->is_gone)
			track_sample(track, i,
				     (struct stamped){ bytes->total, before_ns, after_ns },
				     shortest_ns);
	}
}

static void report_track(struct batch *out, struct track *track)
{
	struct entity *port = NULL;

	for (size_t i = 0; i < DIRECTIONS; i++) {
		if (!track->last[i].after_ns || isnan(track->highest_bps[i]))
			continue;
		port = port ? port : batch_numbered(out, ENTITY_PORT, "port", track->port);
		entity_add_gauge(port, directions[i].peak_bps, track->highest_bps[i]);
		track->highest_bps[i] = NAN;
	}
}

static int collect_peaks(void *state, const struct input *in, struct batch *out)
{
	struct peaks_state *self = state;

	port_set_begin(&self->set, in, out, FOR_PEAKS);
	vec_each(port, &self->set.ports) {
		struct track *track = table_get(&self->tracks, port->number);

		out->arena.failed |= !track;
		if (track)
			sample_port(&self->set, port, out->started_ns >= self->publish_ns, track);
	}
	port_set_end(&self->set);
	if (now_ns() < self->publish_ns)
		return COLLECT_UNCHANGED;
	self->publish_ns = now_ns() + in->config->interval_ns / SAMPLER_BATCHES_PER_INTERVAL;
	vec_each(track, &self->tracks)
		report_track(out, track);
	return 0;
}

static void free_peaks(void *state)
{
	struct peaks_state *self = state;

	port_set_free(&self->set);
	table_free(&self->tracks);
}

static bool wants_peaks(const struct config *config)
{
	return config_wants(config, PORT_TX_PEAK_BPS, PORT_RX_PEAK_BPS);
}

const struct collector peaks_collector = {
	.name = "its peak rates",
	.per = PER_DEVICE,
	.is_sampler = true,
	.state_size = sizeof(struct peaks_state),
	.is_wanted = wants_peaks,
	.collect = collect_peaks,
	.free = free_peaks,
};
