#include "job/ports.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "job/adapter.h"
#include "job/explain.h"
#include "source/sysfs.h"

struct ports_job {
	struct job job;
	struct adapter adapter;
	struct counters own;
	struct device_labels labels;
	bool own_is_safe;
	int folder_error;
};

static bool has_counter_files(const struct adapter *adapter)
{
	vec_each(port, &adapter->ports)
		vec_each(counter, &port->counters.all)
			if (counter->has_file)
				return true;
	return false;
}

/*
 * The sysfs of another network namespace has no counter files for ports, and reading the device's
 * own there crashed kernels until 2025. Only the first namespace has this setting.
 */
static bool is_first_network_namespace(void)
{
	return access("/proc/sys/net/core/netdev_max_backlog", F_OK) == 0;
}

static void read_labels(struct ports_job *self)
{
	struct device_labels *labels = &self->labels;
	int folder = adapter_folder(&self->adapter);

	self->folder_error = folder < 0 ? folder : 0;
	if (folder < 0)
		return;
	file_link_name(folder, "device/driver", labels->driver, sizeof(labels->driver));
	file_link_name(folder, "device", labels->pci, sizeof(labels->pci));
	if (!sysfs_is_pci_address(labels->pci))
		labels->pci[0] = '\0';

	int firmware = file_read_line(folder, "fw_ver", labels->firmware, sizeof(labels->firmware));
	int guid =
		file_read_line(folder, "node_guid", labels->node_guid, sizeof(labels->node_guid));

	if (is_shortage(firmware) || is_shortage(guid))
		self->adapter.scans = 0;
}

/* One line for all files, since a port's usually fail together. */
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
			   origin_folder(first->origin), first->metric->name, more,
			   first->error == -EBADMSG ? "not a number" : error_text(first->error));
	if (counters->over_limit)
		batch_note(batch, NOTE_FAULT,
			   "%s: past the limit of %d counters, or of %d names on the host: the "
			   "rest are left out",
			   subject, LIMIT_COUNTERS, LIMIT_NAMES);
}

static bool has_counter_faults(const struct counters *counters)
{
	vec_each(counter, &counters->all)
		if (counter->error)
			return true;
	return counters->over_limit;
}

static void note_port_faults(struct batch *batch, const char *device, const struct port *port)
{
	/* A file that is not there is something the port does not offer, and no fault. */
	int state_error = port->link.state_error == -ENOENT ? 0 : port->link.state_error;
	int rate_error = port->link.rate_error == -ENOENT ? 0 : port->link.rate_error;
	int netlink_error = port->names_known ? port->netlink_error : 0;
	char subject[DEVICE_NAME_SIZE + 16];

	if (!state_error && !rate_error && !netlink_error && !has_counter_faults(&port->counters))
		return;
	snprintf(subject, sizeof(subject), "%s:%" PRIu32, device, port->number);
	if (state_error)
		batch_note(batch, NOTE_FAULT, "%s: cannot read state: %s", subject,
			   error_text(state_error));
	if (rate_error)
		batch_note(batch, NOTE_FAULT, "%s: cannot read rate: %s", subject,
			   error_text(rate_error));
	if (netlink_error)
		batch_note(batch, NOTE_FAULT,
			   "%s: netlink gives no hardware counters (%s): trying sysfs", subject,
			   error_text(netlink_error));
	note_counter_faults(batch, subject, &port->counters);
}

static void note_faults(const struct ports_job *self, struct batch *batch)
{
	const struct adapter *adapter = &self->adapter;
	const char *name = adapter->id.name;

	if (self->folder_error)
		batch_note(batch, NOTE_FAULT,
			   "%s: cannot open its folder in %s/" CLASS_FOLDER
			   " (%s): no standard counters and no speed; mount all of /sys",
			   name, env_root(adapter->env), error_text(self->folder_error));
	if (adapter->too_many_ports)
		batch_note(batch, NOTE_FAULT,
			   "%s: past the limit of %d ports: the rest are left out", name,
			   LIMIT_PORTS);
	vec_each(port, &adapter->ports)
		note_port_faults(batch, name, port);
	note_counter_faults(batch, name, &self->own);
}

static bool is_cut_short(const struct port *port)
{
	vec_each(counter, &port->counters.all)
		if (is_shortage(counter->error))
			return true;
	return false;
}

static int read_device(struct ports_job *self, struct ports_batch *batch)
{
	struct adapter *adapter = &self->adapter;
	struct arena *arena = &batch->batch.arena;

	if (!slice_reserve(arena, &batch->ports, adapter->ports.count))
		return -ENOMEM;
	vec_each(port, &adapter->ports) {
		if (link_read(adapter, port))
			return -ENOMEM;

		uint64_t before = now_ns();
		struct samples samples = adapter_sample_port(adapter, port, arena);

		uint64_t took_ns = now_ns() - before;

		/* We were suspended in between, so the values belong to no known moment. */
		if (took_ns > adapter->env->config.deadline_ns)
			samples.count = 0;
		batch->ports.at[batch->ports.count++] =
			(struct port_reading){ port->number, before + took_ns / 2, port->link,
					       samples, is_cut_short(port) };
	}
	if (adapter->must_scan)
		read_labels(self);
	batch->labels = self->labels;
	if (!self->own_is_safe)
		self->own_is_safe = !adapter->id.is_live || has_counter_files(adapter) ||
				    is_first_network_namespace();
	batch->time_ns = now_ns();
	if (self->own_is_safe)
		batch->samples = adapter_sample_device(adapter, &self->own, arena);
	if (adapter->socket && config_wants_any(&adapter->env->config, DEVICE_QP, DEVICE_CM_ID) &&
	    nldev_get_totals(adapter->socket, adapter->id.index, &batch->totals))
		adapter_folder(adapter);
	return 0;
}

static void run(struct job *job)
{
	struct ports_job *self = (struct ports_job *)job;
	struct ports_batch *batch = batch_new(BATCH_PORTS, sizeof(*batch));

	if (!batch)
		return;
	batch->batch.device = self->adapter.id.key;
	if (adapter_begin(&self->adapter) || read_device(self, batch)) {
		batch->batch.arena.failed = true;
		self->adapter.scans = 0;
	}
	batch->gone = self->adapter.gone;
	/* A rename may have cut the scan short, and the old name may return. */
	if (batch->gone)
		self->adapter.scans = 0;
	if (job->env->config.check)
		explain_adapter(&batch->batch, &self->adapter, &self->own, self->labels.driver);
	if (!batch->gone)
		note_faults(self, &batch->batch);
	adapter_end(&self->adapter);
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	struct ports_job *self = (struct ports_job *)job;

	adapter_free(&self->adapter);
	counters_free(&self->own);
	free(self);
}

struct job *ports_job_new(struct env *env, const struct device_id *device)
{
	struct ports_job *self = env_new_job(env, sizeof(*self), run, release);

	if (!self)
		return NULL;
	self->adapter = (struct adapter){ .env = env, .id = *device, .purpose = FOR_REPORT };
	self->own = (struct counters){ .env = env, .purpose = FOR_REPORT };
	return &self->job;
}
