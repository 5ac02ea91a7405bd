#include "collect/port/check_ports.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "tables/netdev_aliases.h"

#define FORMULA_SIZE 256

static bool matches_any(const struct derivation *common, const char *glob)
{
	vec_each(term, &common->terms)
		if (fnmatch(glob, (*term)->metric->name, 0) == 0)
			return true;
	return false;
}

/* Such as "PktDrop + RcvHdrOvr*", with only the terms that this port has. */
static void write_formula(char formula[FORMULA_SIZE], const struct derivation *common)
{
	const struct alias *row = common->row;

	formula[0] = '\0';
	for (size_t i = 0; i < ALIAS_TERMS && row->terms[i]; i++)
		if (matches_any(common, row->terms[i]))
			text_append(formula, FORMULA_SIZE, " + ", row->terms[i]);
	if (row->scale == 4)
		text_append(formula, FORMULA_SIZE, " x ", "4");
}

static void note_formula(struct batch *batch, const struct metric *metric, const char *formula,
			 const char *origin, const char *remark)
{
	struct arena *arena = &batch->arena;

	arena_add(arena, &batch->notes,
		  (struct note){ NOTE_FACT,
				 arena_printf(arena, "%-16s = %s (%s)%s", metric->name, formula,
					      origin, remark),
				 metric->name, arena_text(arena, formula), origin });
}

/* Returns false if nothing feeds the name. */
static bool explain_common(struct batch *batch, const struct counters *counters, enum metric_id id)
{
	const struct derivation *common = counters_derivation(counters, id);
	const struct counter *own = counters_find(counters, metrics[id].name);
	const struct counter *const *terms =
		common ? (const struct counter *const *)common->terms.at : &own;
	char formula[FORMULA_SIZE];
	bool readable = true;

	if (!terms[0])
		return false;
	if (common)
		write_formula(formula, common);
	else
		text_copy(formula, sizeof(formula), metrics[id].name);
	for (size_t i = 0; i < (common ? common->terms.count : 1); i++)
		readable &= terms[i]->present || !terms[i]->needed;
	if (readable) {
		note_formula(batch, &metrics[id], formula, counter_dir(terms[0]->origin), "");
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

static void explain_commons(struct batch *batch, const struct port *port,
			    const struct counters *own)
{
	const struct counters *counters = &port->counters;
	bool has_wire = link_has_wire(&port->link.now);
	char missing[MESSAGE_SIZE] = "";

	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (metrics[id].scope == SCOPE_COMMON && !explain_common(batch, counters, id) &&
		    !own->has_source[id] && !(has_wire && netdev_alias_feeds(&metrics[id])))
			text_append(missing, sizeof(missing), ", ", metrics[id].name);
	if (has_wire && !counters->has_source[LINK_DOWNS])
		note_formula(batch, &metrics[LINK_DOWNS], "carrier_down_count", "netdev",
			     ", or its statistic below");
	if (*missing && counters->kind.role != ROLE_PLANE && !counters->kind.is_copy) {
		batch_note(batch, NOTE_GAP, "no source for %s", missing);
		batch_note(batch, NOTE_REMEDY,
			   "a newer driver may count these; docs/vendors.md says which do");
	}
}

static bool feeds_common(const struct counters *counters, const struct counter *counter)
{
	vec_each(common, &counters->derivations)
		if (common->terms.at[0] == counter)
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
		if (!counter->optional ||
		    !(counter->present || feeds_common(&port->counters, counter)))
			continue;
		text_append(names, sizeof(names), ",", counter->metric->name);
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
		if (!counter_is_saturated(counter))
			continue;
		batch_note(batch, NOTE_GAP,
			   "%s is at its ceiling, and counts no more until it is cleared",
			   counter->metric->name);
		/* perfquery needs a subnet, which Ethernet lacks. */
		if (link_is_ethernet(&port->link.now))
			batch_note(
				batch, NOTE_REMEDY,
				"on Ethernet, only a reload of the driver or a reboot clears it");
		else
			batch_note(batch, NOTE_COMMAND, "perfquery -R -C %s -P %" PRIu32,
				   reader->device.name, port->number);
	}
	if (link_is_ethernet(&port->link.now) && !port->link.now.netdev[0] &&
	    port->link.now.role != ROLE_REPRESENTOR) {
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
		batch_note(batch, NOTE_HEADING, "*%s%s%s%s", *driver ? ", " : "", driver,
			   *port->link.now.layer ? ", " : "", port->link.now.layer);
		batch_note(batch, NOTE_SUBJECT, "%s:%" PRIu32, reader->device.name, port->number);
		if (port->link.now.role)
			batch_note(batch, NOTE_FACT, "its role is %s",
				   port_role_name(port->link.now.role));
		if (port->counters.kind.is_copy || port->link.now.role == ROLE_PLANE)
			batch_note(batch, NOTE_FACT, "its traffic is counted on another port");
		explain_sources(batch, reader, port);
		explain_commons(batch, port, own);
		explain_optional(batch, reader, port);
		explain_sets(batch, reader, port);
	}
	if (!own->all.count || !own->planned)
		return;
	batch_note(batch, NOTE_HEADING, "* as a whole");
	batch_note(batch, NOTE_SUBJECT, "%s", reader->device.name);
	batch_note(batch, NOTE_FACT, "%zu hardware counters, from sysfs", own->all.count);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (metrics[id].scope == SCOPE_COMMON)
			explain_common(batch, own, id);
}

static void explain_statistics_of(struct batch *batch, const struct statistics *statistics,
				  const struct metric *metric)
{
	bool is_sum = metric->kind == METRIC_COUNTER;
	char formula[FORMULA_SIZE] = "";

	vec_each(statistic, &statistics->used)
		if (statistic->metric == metric && statistic->read_ns)
			text_append(formula, sizeof(formula), is_sum ? " + " : ", ",
				    statistic->name);
	if (*formula && is_sum)
		note_formula(batch, metric, formula, "ethtool", "");
	else if (*formula)
		batch_note(batch, NOTE_FACT, "%-16s = %s (ethtool%s)", metric->name, formula,
			   metric->id == PORT_PFC_PRIORITIES ? "" : ", the highest rate");
}

void check_statistics(struct batch *batch, const char *netdev, const struct statistics *statistics,
		      const struct link *link)
{
	batch_note(batch, NOTE_HEADING, "Statistics of *");
	batch_note(batch, NOTE_SUBJECT, "%s", netdev);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (!link->has_source[id])
			explain_statistics_of(batch, statistics, &metrics[id]);
	if (!statistics->reads) {
		batch_note(batch, NOTE_GAP, "its driver has none under a name that we know");
		batch_note(batch, NOTE_REMEDY,
			   "look for them with `ethtool -S`; docs/vendors.md has the known names");
	}
}
