#include "collect/port/check.h"

#include <inttypes.h>
#include <stdio.h>

/* Returns false if nothing feeds the name. */
static bool explain_common(struct batch *batch, const struct counters *counters, enum metric_id id)
{
	const struct derivation *common = counters_derivation(counters, id);
	const struct counter *own = counters_find(counters, metrics[id].name);
	const struct counter *const *terms =
		common ? (const struct counter *const *)common->terms : &own;
	char formula[MESSAGE_SIZE] = "";
	bool readable = true;

	if (!terms[0] && id == LINK_DOWNS && counters->has_netdev)
		batch_note(batch, NOTE_FACT, "%-16s = carrier_down_count (netdev)",
			   metrics[id].name);
	if (!terms[0])
		return id == LINK_DOWNS && counters->has_netdev;
	for (size_t i = 0; i < (common ? ALIAS_TERMS : 1) && terms[i]; i++) {
		size_t length = strlen(formula);

		snprintf(formula + length, sizeof(formula) - length, "%s%s%s", i ? " + " : "",
			 terms[i]->metric->name, common && common->row->scale == 4 ? " x 4" : "");
		readable &= terms[i]->present || !terms[i]->needed;
	}
	if (readable) {
		batch_note(batch, NOTE_FACT, "%-16s = %s (%s)", metrics[id].name, formula,
			   counter_dir(terms[0]->origin));
	} else if (terms[0]->optional) {
		batch_note(batch, NOTE_GAP, "%-16s = %s, an optional counter that is off",
			   metrics[id].name, formula);
	} else {
		batch_note(batch, NOTE_GAP, "%-16s = %s, which cannot be read", metrics[id].name,
			   formula);
		batch_note(batch, NOTE_REMEDY, "see the cause below, and the kernel's log");
	}
	return true;
}

static void explain_commons(struct batch *batch, const struct counters *counters,
			    const struct counters *own)
{
	char missing[MESSAGE_SIZE] = "";

	for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
		size_t length = strlen(missing);

		if (metrics[id].scope == SCOPE_COMMON && !explain_common(batch, counters, id) &&
		    !counters_derivation(own, id) && !counters_find(own, metrics[id].name))
			snprintf(missing + length, sizeof(missing) - length, "%s%s",
				 length ? ", " : "", metrics[id].name);
	}
	if (*missing) {
		batch_note(batch, NOTE_GAP, "no source for %s", missing);
		batch_note(batch, NOTE_REMEDY,
			   "a newer driver may count these; docs/vendors.md says which do");
	}
}

static bool feeds_common(const struct counters *counters, const struct counter *counter)
{
	vec_each(common, &counters->derivations)
		if (common->terms[0] == counter)
			return true;
	return false;
}

/* The command replaces the whole list, so it must also name the counters that are on. */
static void explain_optional(struct batch *batch, const struct dev_reader *reader,
			     const struct port *port)
{
	char names[MESSAGE_SIZE / 2] = "";
	bool any_off = false;

	vec_each(counter, &port->counters.all) {
		size_t length = strlen(names);

		if (!counter->optional ||
		    !(counter->present || feeds_common(&port->counters, counter)))
			continue;
		snprintf(names + length, sizeof(names) - length, "%s%s", length ? "," : "",
			 counter->metric->name);
		any_off |= !counter->present;
	}
	if (any_off) {
		batch_note(batch, NOTE_GAP,
			   "optional counters that would feed common names are off");
		batch_note(batch, NOTE_COMMAND,
			   "rdma statistic set link %s/%" PRIu32 " optional-counters %s",
			   reader->device.name, port->number, names);
	}
}

static void explain_sources(struct batch *batch, const struct dev_reader *reader,
			    const struct port *port)
{
	size_t driver = 0, standard = 0;
	bool has_files = false;

	vec_each(counter, &port->counters.all) {
		driver += counter->origin == FROM_DRIVER;
		standard += counter->origin != FROM_DRIVER;
		has_files |= counter->has_file;
	}
	batch_note(batch, NOTE_FACT, "%zu hardware counters%s", driver,
		   !driver				    ? ""
		   : reader->socket && !port->netlink_error ? ", over netlink"
							    : ", from sysfs");
	batch_note(batch, NOTE_FACT, "%zu standard counters%s", standard,
		   standard ? ", from sysfs" : "");
	if (driver && !has_files) {
		batch_note(batch, NOTE_GAP,
			   "this sysfs shows no counter files, as in another network namespace");
		batch_note(batch, NOTE_REMEDY,
			   "use the host's network namespace, or mount the host's /sys and give "
			   "--root");
	}
	vec_each(counter, &port->counters.all) {
		if (counter_is_saturated(counter)) {
			batch_note(batch, NOTE_GAP,
				   "%s is at its ceiling, and counts no more until it is cleared",
				   counter->metric->name);
			batch_note(batch, NOTE_COMMAND, "perfquery -R -C %s -P %" PRIu32,
				   reader->device.name, port->number);
		}
	}
	if (link_is_ethernet(&port->link.now) && !port->link.now.netdev[0]) {
		batch_note(batch, NOTE_GAP,
			   "its netdev is not visible, so there are no pause counters");
		batch_note(batch, NOTE_REMEDY, "run in the netdev's network namespace");
	}
}

static void explain_sets(struct batch *batch, const struct dev_reader *reader,
			 const struct port *port)
{
	bool by_pid;

	if (reader->socket &&
	    !nldev_binds_by_pid(reader->socket, reader->device.index, port->number, &by_pid) &&
	    by_pid)
		batch_note(batch, NOTE_FACT,
			   "counter sets are bound by pid, so errors have owners");
}

void check_ports(const struct port_set *set, const struct counters *own)
{
	const struct dev_reader *reader = &set->reader;
	struct batch *batch = reader->out;
	char driver[64];

	file_link_name(reader->dir, "device/driver", driver, sizeof(driver));
	vec_each(port, &set->ports) {
		batch_note(batch, NOTE_HEADING, "%s:%" PRIu32 "%s%s%s%s", reader->device.name,
			   port->number, *driver ? ", " : "", driver,
			   *port->link.now.layer ? ", " : "", port->link.now.layer);
		explain_sources(batch, reader, port);
		explain_commons(batch, &port->counters, own);
		explain_optional(batch, reader, port);
		explain_sets(batch, reader, port);
	}
	if (!own->all.count || !own->planned)
		return;
	batch_note(batch, NOTE_HEADING, "%s as a whole", reader->device.name);
	batch_note(batch, NOTE_FACT, "%zu hardware counters, from sysfs", own->all.count);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (metrics[id].scope == SCOPE_COMMON)
			explain_common(batch, own, id);
}
