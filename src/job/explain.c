#include "job/explain.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "source/proc.h"

#define fact(batch, ...) batch_note(batch, NOTE_FACT, __VA_ARGS__)
#define gap(batch, ...) batch_note(batch, NOTE_GAP, __VA_ARGS__)
#define remedy(batch, ...) batch_note(batch, NOTE_REMEDY, __VA_ARGS__)
#define command(batch, ...) batch_note(batch, NOTE_COMMAND, __VA_ARGS__)

static void explain_netlink(struct batch *batch, const struct env *env, int error, bool is_used)
{
	if (is_used) {
		fact(batch, "RDMA netlink answers");
	} else if (env->config.sysfs_only) {
		gap(batch,
		    "netlink is not used, so there are no owners, totals or optional counters");
		remedy(batch, "leave out --source sysfs");
	} else if (!error) {
		gap(batch,
		    "RDMA netlink answers, but shows no selected device in this network namespace");
		remedy(batch, "load the adapter's driver; in a container, use the host's network "
			      "namespace");
	} else if (error != -ENOENT) {
		gap(batch, "RDMA netlink fails (%s), so there are no owners or totals",
		    error_text(error));
		remedy(batch, "run `modprobe ib_core`; in a sandbox, allow AF_NETLINK sockets");
	} else if (*env_root(env)) {
		gap(batch,
		    "netlink is not used: %s/" CLASS_FOLDER
		    " is not a live sysfs, so there are no owners",
		    env_root(env));
		remedy(batch, "for a live host, leave out --root or mount its /sys there");
	} else {
		gap(batch, "no RDMA netlink: the kernel's RDMA core is not loaded");
		remedy(batch, "load the adapter's driver, such as `modprobe mlx5_ib`");
	}
}

static void explain_owners(struct batch *batch, const struct env *env)
{
	int proc = env_open_proc(env);
	struct proc_status status;

	if (proc < 0) {
		gap(batch,
		    "owners are not visible: %s/proc is missing, or not of our PID namespace",
		    env_root(env));
		remedy(batch, "share the host's PID namespace (--pid=host, hostPID: true) and "
			      "mount its /proc there");
		return;
	}
	if (!proc_in_first_pid_namespace(proc)) {
		gap(batch,
		    "owners outside this PID namespace are not visible, and count as _unknown");
		remedy(batch, "share the host's PID namespace (--pid=host, hostPID: true)");
	} else if (proc_read_status(proc, 1, &status)) {
		/* Pid 1 is always there, so not seeing it is the work of hidepid. */
		gap(batch, "other users' processes are hidden (hidepid), and count as _unknown");
		remedy(batch, "run as root, or as a member of the group in /proc's gid= option");
	} else {
		fact(batch,
		     "owners are visible: the host's PID namespace, and no hidepid in the way");
	}
	close(proc);
}

void explain_host(struct batch *batch, const struct env *env, int netlink_error, bool has_netlink)
{
	batch_note(batch, NOTE_HEADING, "This host");
	explain_netlink(batch, env, netlink_error, has_netlink);
	if (has_netlink)
		explain_owners(batch, env);
}

/* Returns false if nothing feeds the name. */
static bool explain_common(struct batch *batch, const struct counters *counters, enum metric_id id)
{
	const struct derivation *common = &counters->common[id];
	const struct counter *own = counters_find(counters, metrics[id].name);
	const struct counter *const *terms =
		common->row ? (const struct counter *const *)common->terms : &own;
	char formula[MESSAGE_SIZE] = "";
	bool readable = true;

	if (!terms[0] || !counters->all.count)
		return false;
	for (size_t i = 0; i < (common->row ? ALIAS_TERMS : 1) && terms[i]; i++) {
		size_t length = strlen(formula);

		snprintf(formula + length, sizeof(formula) - length, "%s%s%s", i ? " + " : "",
			 terms[i]->metric->name,
			 common->row && common->row->scale == 4 ? " x 4" : "");
		readable &= terms[i]->present || !terms[i]->needed;
	}
	if (readable) {
		fact(batch, "%-16s = %s (%s)", metrics[id].name, formula,
		     origin_folder(terms[0]->origin));
	} else if (terms[0]->optional) {
		gap(batch, "%-16s = %s, an optional counter that is off", metrics[id].name,
		    formula);
	} else {
		gap(batch, "%-16s = %s, which cannot be read", metrics[id].name, formula);
		remedy(batch, "see the cause below, and the kernel's log");
	}
	return true;
}

static void explain_commons(struct batch *batch, const struct counters *counters,
			    const struct counters *own)
{
	char missing[MESSAGE_SIZE] = "";

	for (enum metric_id id = 0; id < COMMON_COUNT; id++) {
		size_t length = strlen(missing);

		if (!explain_common(batch, counters, id) && !own->common[id].row &&
		    !counters_find(own, metrics[id].name))
			snprintf(missing + length, sizeof(missing) - length, "%s%s",
				 length ? ", " : "", metrics[id].name);
	}
	if (*missing) {
		gap(batch, "no source for %s", missing);
		remedy(batch, "a newer driver may count these; docs/vendors.md says which do");
	}
}

static bool feeds_common(const struct counters *counters, const struct counter *counter)
{
	for (enum metric_id id = 0; id < COMMON_COUNT; id++)
		if (counters->common[id].row && counters->common[id].terms[0] == counter)
			return true;
	return false;
}

/* The command replaces the whole list, so it must name those that are on already too. */
static void explain_optional(struct batch *batch, const struct adapter *adapter,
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
		gap(batch, "optional counters that would feed common names are off");
		command(batch, "rdma statistic set link %s/%" PRIu32 " optional-counters %s",
			adapter->id.name, port->number, names);
	}
}

static size_t count_from(const struct counters *counters, enum origin origin)
{
	size_t count = 0;

	vec_each(counter, &counters->all)
		count += counter->origin == origin;
	return count;
}

static void explain_sources(struct batch *batch, const struct adapter *adapter,
			    const struct port *port)
{
	size_t driver = count_from(&port->counters, FROM_DRIVER);
	size_t standard = count_from(&port->counters, FROM_STANDARD) +
			  count_from(&port->counters, FROM_EXTENDED);
	bool has_files = false;

	vec_each(counter, &port->counters.all)
		has_files |= counter->has_file;
	fact(batch, "%zu hardware counters%s", driver,
	     !driver				       ? ""
	     : adapter->socket && !port->netlink_error ? ", over netlink"
						       : ", from sysfs");
	fact(batch, "%zu standard counters%s", standard, standard ? ", from sysfs" : "");
	if (driver && !has_files) {
		gap(batch, "this sysfs shows no counter files, as in another network namespace");
		remedy(batch, "use the host's network namespace, or mount the host's /sys and give "
			      "--root");
	}
	vec_each(counter, &port->counters.all) {
		if (counter_at_ceiling(counter)) {
			gap(batch, "%s is at its ceiling, and counts no more until it is cleared",
			    counter->metric->name);
			command(batch, "perfquery -R -C %s -P %" PRIu32, adapter->id.name,
				port->number);
		}
	}
	if (link_is_ethernet(&port->link) && !port->link.netdev[0]) {
		gap(batch, "its netdev is not visible, so there are no pause counters");
		remedy(batch, "run in the netdev's network namespace");
	}
}

static void explain_sets(struct batch *batch, const struct adapter *adapter,
			 const struct port *port)
{
	bool by_pid;

	if (!adapter->socket ||
	    nldev_binds_by_pid(adapter->socket, adapter->id.index, port->number, &by_pid))
		return;
	if (by_pid) {
		fact(batch, "counter sets are bound by pid, so errors have owners");
	} else {
		gap(batch,
		    "errors have no owners: counter sets, which mlx5 has, are not bound by pid");
		command(batch, "rdma statistic qp set link %s/%" PRIu32 " auto pid on",
			adapter->id.name, port->number);
	}
}

void explain_adapter(struct batch *batch, const struct adapter *adapter, const struct counters *own,
		     const char *driver)
{
	/* A scan that was cut short leaves the tables unplanned, with nothing to go by. */
	if (adapter->gone || batch->arena.failed)
		return;
	vec_each(port, &adapter->ports) {
		batch_note(batch, NOTE_HEADING, "%s:%" PRIu32 "%s%s%s%s", adapter->id.name,
			   port->number, *driver ? ", " : "", driver, *port->link.layer ? ", " : "",
			   port->link.layer);
		if (!port->scanned || is_shortage(port->netlink_error))
			continue;
		explain_sources(batch, adapter, port);
		explain_commons(batch, &port->counters, own);
		explain_optional(batch, adapter, port);
		explain_sets(batch, adapter, port);
	}
	if (!own->all.count || !own->planned)
		return;
	batch_note(batch, NOTE_HEADING, "%s as a whole", adapter->id.name);
	fact(batch, "%zu hardware counters, from sysfs", own->all.count);
	for (enum metric_id id = 0; id < COMMON_COUNT; id++)
		explain_common(batch, own, id);
}

void explain_pause(struct batch *batch, const char *netdev, const struct pause_layout *layout)
{
	bool has_any = false;

	batch_note(batch, NOTE_HEADING, "Pause counters of %s", netdev);
	for (enum metric_id id = TX_PAUSE; id <= PAUSE_STORMS; id++) {
		const char *name = metrics[id].name, *source = layout->name[id - TX_PAUSE];
		bool is_by_priority = strstr(name, "_prio");

		has_any |= *source != '\0';
		if (*source && (!is_by_priority || strstr(name, "_prio0")))
			fact(batch, "%-16s = %s (ethtool)%s", name, source,
			     is_by_priority ? ", and so on" : "");
	}
	if (!has_any) {
		gap(batch, "its driver has none under a name that we know");
		remedy(batch,
		       "look for them with `ethtool -S`; docs/vendors.md has the known names");
	}
}
