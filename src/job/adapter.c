#include "job/adapter.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* A device shows in sysfs just before its ports do, so the first look may come too early. */
#define SCANS 2

const char *origin_folder(enum origin origin)
{
	static const char *const folders[] = {
		[FROM_DRIVER] = "hw_counters",
		[FROM_STANDARD] = "counters",
		[FROM_EXTENDED] = "counters_ext",
		[FROM_NETDEV] = "netdev",
	};

	return folders[origin];
}

int adapter_folder(struct adapter *adapter)
{
	struct stat status;

	if (adapter->tried_folder)
		return adapter->folder;
	adapter->tried_folder = true;
	adapter->folder = env_open(adapter->env, CLASS_FOLDER "/%s", adapter->id.name);
	if (adapter->folder < 0) {
		/* Netlink may know a device that this sysfs never showed. */
		adapter->gone |=
			adapter->folder == -ENOENT && (adapter->inode || !adapter->id.has_netlink);
	} else if (adapter->id.is_live && fstat(adapter->folder, &status) == 0) {
		/* Another device may have taken the name since the devices were listed. */
		adapter->gone |= adapter->inode && adapter->inode != status.st_ino;
		if (!adapter->inode)
			adapter->inode = status.st_ino;
	}
	return adapter->folder;
}

static void make_path(char *path, size_t size, const struct port *port, const char *folder,
		      const char *name)
{
	if (port)
		snprintf(path, size, "ports/%" PRIu32 "/%s/%s", port->number, folder, name);
	else
		snprintf(path, size, "%s/%s", folder, name);
}

int adapter_read(struct adapter *adapter, const struct port *port, const char *folder,
		 const char *name, struct kept_file *file, char *text, size_t size)
{
	char path[COUNTER_NAME_SIZE + 64];
	int result;

	if (file && file->budget) {
		result = kept_read(file, text, size);
		/* Drivers return ENODEV too, so only the folder can tell. */
		if (result == -ENODEV)
			adapter_folder(adapter);
		return result;
	}
	text[0] = '\0';
	result = adapter_folder(adapter);
	if (result < 0 || adapter->gone)
		return adapter->gone ? -ENODEV : result;
	make_path(path, sizeof(path), port, folder, name);
	/* A saved tree's files may be replaced, which a kept one would not show. */
	return kept_open(file, file && adapter->id.is_live ? &adapter->env->file_budget : NULL,
			 adapter->folder, path, text, size);
}

static int add_port(void *context, uint32_t number)
{
	struct adapter *adapter = context;

	vec_each(port, &adapter->ports)
		if (port->number == number)
			return 0;
	if (!config_wants_port(&adapter->env->config, adapter->id.name, number))
		return 0;
	if (number > LIMIT_PORTS) {
		adapter->too_many_ports = true;
		return 0;
	}
	return vec_add(
		&adapter->ports,
		(struct port){ .number = number,
			       .counters = { .env = adapter->env, .purpose = adapter->purpose } });
}

static int by_number(const void *a, const void *b)
{
	return ORDER(((const struct port *)a)->number, ((const struct port *)b)->number);
}

int adapter_begin(struct adapter *adapter)
{
	int err = adapter->id.has_netlink ? netlink_take(&adapter->env->sockets, &adapter->socket)
					  : 0;

	adapter->gone = false;
	adapter->must_scan =
		adapter->scans < (adapter->id.has_netlink ? 1 : SCANS) || !adapter->id.is_live;
	if (err || !adapter->must_scan)
		return err;

	int folder = adapter_folder(adapter);

	if (!is_shortage(folder))
		err = device_list_ports(&adapter->id, folder, add_port, adapter);
	vec_sort(&adapter->ports, by_number);
	if (is_shortage(folder) || is_shortage(err))
		return -ENOMEM;
	vec_each(port, &adapter->ports)
		port->scanned = false;
	adapter->scans += adapter->ports.count && adapter->scans < SCANS;
	return 0;
}

void adapter_end(struct adapter *adapter)
{
	if (adapter->tried_folder && adapter->folder >= 0)
		close(adapter->folder);
	adapter->tried_folder = false;
	netlink_give_back(&adapter->env->sockets, adapter->socket);
	adapter->socket = NULL;
}

void adapter_free(struct adapter *adapter)
{
	vec_each(port, &adapter->ports) {
		link_close(&port->link);
		counters_free(&port->counters);
	}
	vec_free(&adapter->ports);
}

struct listing {
	struct counters *counters;
	enum origin origin;
};

static int on_file(void *context, const char *name)
{
	const struct listing *listing = context;
	struct counter *counter;
	int err = counters_add(listing->counters, name, listing->origin, &counter);

	if (!err && counter && counter->origin == listing->origin)
		counter->has_file = true;
	return err;
}

/* A folder that is not there is no error: most ports lack some. */
static int scan_folder(struct adapter *adapter, const struct port *port, struct counters *counters,
		       enum origin origin)
{
	char path[64];
	int err = adapter_folder(adapter);

	make_path(path, sizeof(path), port, origin_folder(origin), "");
	if (err >= 0)
		err = folder_list(err, path, on_file, &(struct listing){ counters, origin });
	return is_shortage(err) ? err : adapter->gone ? -ENODEV : 0;
}

static int scan_port(struct adapter *adapter, struct port *port)
{
	struct counters *counters = &port->counters;
	int err = -ENOENT;

	if (adapter->socket)
		err = nldev_list_counters(adapter->socket, adapter->id.index, port->number,
					  counters_take, counters);
	if (is_shortage(err))
		return err;
	port->names_known = !err;
	err = scan_folder(adapter, port, counters, FROM_DRIVER);
	port->names_known |= counters->all.count && counters->all.at[0].origin == FROM_DRIVER;
	if (!err)
		err = scan_folder(adapter, port, counters, FROM_STANDARD);
	if (!err)
		err = scan_folder(adapter, port, counters, FROM_EXTENDED);
	port->scanned = !err;
	return err;
}

static int read_text(struct adapter *adapter, const struct port *port, struct counter *counter,
		     char *text, size_t size)
{
	if (!port || counter->origin != FROM_NETDEV)
		return adapter_read(adapter, port, origin_folder(counter->origin),
				    counter->metric->name, &counter->file, text, size);

	int folder = port->link.netdev[0]
			     ? env_open(adapter->env, "sys/class/net/%s", port->link.netdev)
			     : -ENOENT;
	int result = folder < 0 ? folder : file_read(folder, counter->metric->name, text, size);

	if (folder >= 0)
		close(folder);
	return result;
}

/* A port in a bond changes its netdev on a failover. The other's past must not look like flaps. */
static uint64_t carry_on(struct port *port, const struct counter *counter, uint64_t value)
{
	if (port->carrier_netdev[0] && strcmp(port->carrier_netdev, port->link.netdev) != 0)
		port->carrier_offset = counter->value - value;
	memcpy(port->carrier_netdev, port->link.netdev, sizeof(port->carrier_netdev));
	return value + port->carrier_offset;
}

static void read_files(struct adapter *adapter, struct port *port, struct counters *counters,
		       bool driver_done)
{
	vec_each(counter, &counters->all) {
		bool has_source = counter->has_file || counter->origin == FROM_NETDEV;
		char text[NUMBER_SIZE];
		uint64_t value;

		/* Each read of a failing file may be a line in the kernel's log. */
		if (!counter->needed || !has_source ||
		    (driver_done && counter->origin == FROM_DRIVER) ||
		    !backoff_due(&counter->retry))
			continue;

		int length = read_text(adapter, port, counter, text, sizeof(text));

		if (length >= 0 && text_to_u64(text, &value))
			counter_set(counter, port && counter->origin == FROM_NETDEV
						     ? carry_on(port, counter, value)
						     : value);
		else
			counter->error = length < 0 ? length : -EBADMSG;
		if (adapter->gone)
			return;
		backoff_record(&counter->retry, counter->error);
	}
}

/* Returns true if netlink gave the driver's counters. */
static bool ask_netlink(struct adapter *adapter, struct port *port)
{
	if (!adapter->socket || (port->names_known && !port->counters.needs_driver) ||
	    !backoff_due(&port->netlink_retry))
		return false;

	int err = nldev_get_counters(adapter->socket, adapter->id.index, port->number,
				     counters_take, &port->counters);

	port->netlink_error = err;
	port->names_known |= !err;
	/* Too large a reply will stay so, and costs a command each time. EINVAL may pass. */
	backoff_record(&port->netlink_retry, err == -EMSGSIZE ? err : 0);
	/* EINVAL is also the answer for a device that has just left. */
	if (err && port->names_known)
		adapter_folder(adapter);
	return !err;
}

struct samples adapter_sample_port(struct adapter *adapter, struct port *port, struct arena *arena)
{
	struct counters *counters = &port->counters;
	struct counter *carrier;

	if (!port->scanned && scan_port(adapter, port))
		return (struct samples){ 0 };
	/* The netdev may come later than the port. */
	if (link_is_ethernet(&port->link) && port->link.netdev[0] &&
	    counters_add(counters, CARRIER_DOWN_COUNT, FROM_NETDEV, &carrier))
		return (struct samples){ 0 };
	counters_forget_values(counters);
	if (port->names_known)
		counters_plan(counters);

	bool driver_done = ask_netlink(adapter, port);

	if (is_shortage(port->netlink_error) && !port->names_known)
		return (struct samples){ 0 };
	counters_plan(counters);
	read_files(adapter, port, counters, driver_done);
	return counters_sample(counters, arena);
}

struct samples adapter_sample_device(struct adapter *adapter, struct counters *counters,
				     struct arena *arena)
{
	if ((adapter->must_scan || !counters->planned) &&
	    scan_folder(adapter, NULL, counters, FROM_DRIVER)) {
		counters->planned = false;
		return (struct samples){ 0 };
	}
	counters_forget_values(counters);
	counters_plan(counters);
	read_files(adapter, NULL, counters, false);
	return counters_sample(counters, arena);
}
