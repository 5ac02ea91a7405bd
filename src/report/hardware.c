/* The entities of ports and devices, and the events that their changes make. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "job/pause.h"
#include "report/scene.h"
#include "tables/states.h"

#define PORT_LABELS 6
#define PORT_GAUGES (PORT_COUNTERS_AT_CEILING - PORT_STATE + 1)
#define DEVICE_LABELS 5
#define DEVICE_GAUGES (DEVICE_CM_ID - DEVICE_RESPONDING + 1)

struct summary {
	struct reading bytes[DIRECTIONS]; /* with a NULL metric if the port has none */
	size_t at_ceiling;
};

static struct summary add_samples(struct report *report, struct entity *entity,
				  struct history *history, const struct samples *samples,
				  uint64_t time_ns)
{
	struct summary summary = { 0 };

	history_advance(history, time_ns);
	vec_each(sample, samples) {
		struct reading reading;

		if (history_note(history, sample, &reading) && !sample->derived)
			report_event(report, SEVERITY_WARNING, entity, sample->metric,
				     report_text(report,
						 "%s:%s: %s is at its ceiling, and counts no more "
						 "until it is cleared",
						 entity->keys[0], entity->keys[1],
						 sample->metric->name));
		summary.at_ceiling += sample->at_ceiling && !sample->derived;
		if (sample->metric == &metrics[TX_BYTES] || sample->metric == &metrics[RX_BYTES])
			summary.bytes[sample->metric - &metrics[TX_BYTES]] = reading;
		if (sample->shown)
			add_reading(entity, reading);
	}
	return summary;
}

static void add_pause(const struct scene *scene, struct entity *entity, uint64_t device,
		      struct port_past *past)
{
	const struct pause_batch *batch = scene_fresh(scene, BATCH_PAUSE);

	for (size_t i = 0; batch && i < batch->readings.count; i++) {
		const struct pause_reading *pause = &batch->readings.at[i];

		if (pause->device != device || pause->port != past->number)
			continue;
		history_advance(&past->pause, pause->time_ns);
		vec_each(sample, &pause->samples) {
			struct reading reading;

			history_note(&past->pause, sample, &reading);
			/* A driver's own counter of the name wins. */
			if (!entity_reading(entity, TX_PAUSE + sample->slot))
				add_reading(entity, reading);
		}
	}
}

static void note_link_changes(struct report *report, const struct entity *port,
			      const struct link *link, struct port_past *past)
{
	const char *device = port->keys[0], *number = port->keys[1];
	char now[NUMBER_SIZE], before[NUMBER_SIZE];

	if (link->has_state) {
		bool is_up = link_is_up(link);

		if (past->link == (is_up ? LINK_DOWN : LINK_UP))
			report_event(report, is_up ? SEVERITY_OKAY : SEVERITY_FAILURE, port,
				     &metrics[PORT_STATE],
				     report_text(report, "%s:%s: the link is %s (%s)", device,
						 number, is_up ? "up again" : "down",
						 port_state_name(link->state)));
		past->link = is_up ? LINK_UP : LINK_DOWN;
	}
	if (!link->speed_bps || link->speed_bps == past->speed_bps)
		return;
	text_put_real(now, (double)link->speed_bps / 1e9);
	text_put_real(before, (double)past->speed_bps / 1e9);
	if (past->speed_bps)
		report_event(report,
			     link->speed_bps < past->speed_bps ? SEVERITY_WARNING : SEVERITY_OKAY,
			     port, &metrics[PORT_LINK_SPEED_BPS],
			     report_text(report, "%s:%s: the speed changed from %s to %s Gb/s",
					 device, number, before, now));
	past->speed_bps = link->speed_bps;
}

static void add_traffic(const struct config *config, struct entity *entity, const struct link *link,
			const struct port_past *past, const struct summary *summary)
{
	double bps[DIRECTIONS];

	for (enum direction direction = TX; direction < DIRECTIONS; direction++) {
		const struct reading *bytes = &summary->bytes[direction];

		bps[direction] = bytes->metric && !bytes->at_ceiling ? bytes->value * 8 : NAN;
		if (link->speed_bps)
			add_gauge(entity, config, PORT_TX_PERCENT + direction,
				  100 * bps[direction] / (double)link->speed_bps);
	}
	/* The last few ticks are not in yet, and no peak can lie below the average. */
	for (enum direction direction = TX; direction < DIRECTIONS; direction++)
		add_gauge(entity, config, PORT_TX_PEAK_BPS + direction,
			  bps[direction] > past->peak_bps[direction] ? bps[direction]
								     : past->peak_bps[direction]);
}

static void report_port(struct report *report, const struct scene *scene, struct device *device,
			const struct port_reading *port)
{
	const struct config *config = &scene->env->config;
	const struct link *link = &port->link;
	struct port_past *past = device_port(device, port->number);
	struct entity *entity = report_add(report, ENTITY_PORT, PORT_LABELS,
					   port->samples.count + PAUSE_COUNT + PORT_GAUGES);

	if (!past || !entity) {
		report->arena.failed = true;
		return;
	}
	entity->keys[0] = device->id.name;
	entity->keys[1] = report_number(report, port->number);
	add_text(entity, "device", device->id.name);
	add_number(entity, "port", LABEL_UNSIGNED, port->number);
	add_text(entity, "state", link->has_state ? port_state_name(link->state) : NULL);
	add_text(entity, "link_layer", link->layer);
	add_text(entity, "netdev", link->netdev);
	if (link->has_lid)
		add_number(entity, "lid", LABEL_UNSIGNED, link->lid);

	/* If we were suspended between two ports, this one's totals belong to another moment. */
	struct samples samples = port->time_ns <= scene->time_ns + config->deadline_ns
					 ? port->samples
					 : (struct samples){ 0 };
	struct summary summary =
		add_samples(report, entity, &past->counters, &samples, port->time_ns);

	add_pause(scene, entity, device->id.key, past);
	add_gauge(entity, config, PORT_STATE, link->has_state ? (double)link->state : NAN);
	add_gauge(entity, config, PORT_PHYS_STATE,
		  link->has_phys_state ? (double)link->phys_state : NAN);
	add_gauge(entity, config, PORT_LINK_SPEED_BPS,
		  link->speed_bps ? (double)link->speed_bps : NAN);
	add_traffic(config, entity, link, past, &summary);
	add_gauge(entity, config, PORT_COUNTERS_AT_CEILING,
		  samples.count && !port->cut_short ? (double)summary.at_ceiling : NAN);
	note_link_changes(report, entity, link, past);

	for (enum direction direction = TX; direction < DIRECTIONS; direction++) {
		device->counts_bytes[direction] |= summary.bytes[direction].metric != NULL;
		device->moved_bytes[direction] += summary.bytes[direction].rise;
	}
}

void report_ports(struct report *report, struct scene *scene)
{
	vec_each(device, &scene->devices.all) {
		const struct ports_batch *batch = scene_ports(scene, device);

		if (!device->defers_bytes)
			device->moved_bytes[TX] = device->moved_bytes[RX] = 0;
		device->defers_bytes = false;
		if (batch && !batch->gone)
			vec_each(port, &batch->ports)
				report_port(report, scene, device, port);
		vec_each(past, &device->pasts)
			past->peak_bps[TX] = past->peak_bps[RX] = NAN;
	}
}

static void add_responding(struct report *report, const struct scene *scene, struct entity *entity,
			   struct device *device)
{
	bool responds = scene_ports(scene, device);
	bool has_answered = device->ports && device->ports->batch.started_ns >= scene->began_ns;

	/* A job that ended without a word ran out of memory, which is not the device's doing. */
	if (!has_answered && !device->ports_are_late && !device->is_silent)
		return;
	add_gauge(entity, &scene->env->config, DEVICE_RESPONDING, responds);
	if (responds == device->is_silent)
		report_event(report, responds ? SEVERITY_OKAY : SEVERITY_FAILURE, entity,
			     &metrics[DEVICE_RESPONDING],
			     report_text(report, "%s: %s", device->id.name,
					 responds ? "responding again"
						  : "not responding: its counters did not come by "
						    "the deadline"));
	device->is_silent = !responds;
}

static void report_device(struct report *report, const struct scene *scene, struct device *device)
{
	const struct config *config = &scene->env->config;
	const struct ports_batch *batch = scene_ports(scene, device);
	struct entity *entity = report_add(report, ENTITY_DEVICE, DEVICE_LABELS,
					   DEVICE_GAUGES + (batch ? batch->samples.count : 0));

	if (!entity)
		return;
	report->device_count++;
	entity->keys[0] = device->id.name;
	add_text(entity, "device", device->id.name);
	if (device->ports) {
		add_text(entity, "driver", device->ports->labels.driver);
		add_text(entity, "pci", device->ports->labels.pci);
		add_text(entity, "firmware", device->ports->labels.firmware);
		add_text(entity, "node_guid", device->ports->labels.node_guid);
	}
	add_responding(report, scene, entity, device);
	if (device->owners && device->owners->listed_ns)
		add_gauge(entity, config, DEVICE_OWNERS_AGE_SECONDS,
			  ns_to_seconds(now_ns() - device->owners->listed_ns));
	if (!batch)
		return;
	add_gauge(entity, config, DEVICE_POLL_SECONDS,
		  ns_to_seconds(batch->batch.finished_ns - batch->batch.started_ns));
	for (enum metric_id id = DEVICE_QP; id <= DEVICE_CM_ID; id++)
		if (batch->totals.known[id - DEVICE_QP])
			add_gauge(entity, config, id, (double)batch->totals.count[id - DEVICE_QP]);
	add_samples(report, entity, &device->own, &batch->samples, batch->time_ns);
}

void report_devices(struct report *report, struct scene *scene)
{
	vec_each(device, &scene->devices.all)
		if (!scene_is_gone(scene, device))
			report_device(report, scene, device);
}
