#include "collect/port/port_faults.h"

#include <inttypes.h>
#include <stdio.h>

/* One line for all files, since a port's files usually fail together. */
static void note_counter_faults(struct batch *batch, const char *subject,
				const struct counters *counters)
{
	const struct counter *first = NULL;
	size_t failing = 0;
	char more[48] = "";

	vec_each(counter, &counters->all) {
		if (counter->needed && counter->error) {
			first = first ? first : counter;
			failing++;
		}
	}
	if (failing > 1)
		snprintf(more, sizeof(more), " and %zu more", failing - 1);
	if (first)
		batch_note(batch, NOTE_FAULT, "%s: cannot read %s/%s%s: %s", subject,
			   counter_dir(first->origin), first->metric->name, more,
			   first->error == -EBADMSG ? "not a number" : error_text(first->error));
	if (counters->over_limit)
		batch_note(batch, NOTE_FAULT,
			   "%s: past the limit of %d counters, or of %d names on the host: the "
			   "rest are left out",
			   subject, LIMIT_COUNTERS, LIMIT_NAMES);
}

static void note_port_faults(struct batch *batch, const char *device, const struct port *port)
{
	const struct link *link = &port->link.now;
	/* A file that is not there is something that the port does not offer, and no fault. */
	bool state_failed = link->state_error && link->state_error != -ENOENT;
	char subject[DEVICE_NAME_SIZE + 16];

	snprintf(subject, sizeof(subject), "%s:%" PRIu32, device, port->number);
	if (state_failed || (link->rate_error && link->rate_error != -ENOENT))
		batch_note(batch, NOTE_FAULT, "%s: cannot read %s: %s", subject,
			   state_failed ? "state" : "rate",
			   error_text(state_failed ? link->state_error : link->rate_error));
	if (port->names_known && port->netlink_error)
		batch_note(batch, NOTE_FAULT,
			   "%s: netlink gives no hardware counters (%s): trying sysfs", subject,
			   error_text(port->netlink_error));
	note_counter_faults(batch, subject, &port->counters);
}

void port_faults_note(const struct port_set *set, const struct counters *own)
{
	const struct dev_reader *reader = &set->reader;
	const char *name = reader->device.name;

	if (!reader->inode && reader->device.has_netlink)
		batch_note(reader->out, NOTE_FAULT,
			   "%s: cannot open its directory in %s/" CLASS_DIR
			   ": no standard counters and no speed; mount all of /sys",
			   name, env_root(reader->env));
	if (set->listing_error)
		batch_note(reader->out, NOTE_FAULT, "%s: cannot list its ports: %s", name,
			   error_text(set->listing_error));
	if (set->too_many_ports)
		batch_note(reader->out, NOTE_FAULT,
			   "%s: past the limit of %d ports: the rest are left out", name,
			   LIMIT_PORTS);
	vec_each(port, &set->ports)
		note_port_faults(reader->out, name, port);
	note_counter_faults(reader->out, name, own);
}

struct outcomes {
	bool counter_read, counter_failed, state_read, state_failed;
};

/* The other errors mean a missing file, one without a number, or a device that is leaving. */
static bool is_command_error(int err)
{
	return err && err != -ENOENT && err != -EBADMSG && err != -ENODEV && err != -EMSGSIZE &&
	       err != -EACCES && err != -EOPNOTSUPP;
}

static void add_outcomes(struct outcomes *outcomes, const struct counters *counters)
{
	for (size_t i = 0; !outcomes->counter_read && i < counters->all.count; i++) {
		const struct counter *counter = &counters->all.at[i];

		outcomes->counter_read |= counter->present && !counter->stands;
		outcomes->counter_failed |= counter->needed && is_command_error(counter->error);
	}
}

bool port_faults_are_total(const struct port_set *set, const struct counters *own)
{
	struct outcomes seen = { 0 };

	add_outcomes(&seen, own);
	vec_each(port, &set->ports) {
		add_outcomes(&seen, &port->counters);
		seen.counter_failed |= port->names_known && is_command_error(port->netlink_error);
		seen.state_read |= port->link.now.state != LINK_UNKNOWN;
		seen.state_failed |= is_command_error(port->link.now.state_error);
	}
	if (set->listing_error)
		return true;
	return set->reader.device.is_live && !seen.counter_read &&
	       (seen.counter_failed || (seen.state_failed && !seen.state_read));
}
