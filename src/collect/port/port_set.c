#include "collect/port/port_set.h"

#include "collect/line.h"
#include "tables/traits.h"

/* A device shows in sysfs just before its ports do, so the first scan may come too early. */
#define SYSFS_SCANS 2

static struct port *list_port(struct port_set *set, uint32_t number, enum port_role role)
{
	struct port *port = table_get(&set->ports, number);

	set->reader.out->arena.failed |= !port;
	if (!port)
		return NULL;
	port->number = port->link.now.port = number;
	port->link.now.role = role;
	port->link.needs_state = set->function.shares_counters && number > 1;
	port->counters.env = set->reader.env;
	port->counters.purpose = set->purpose;
	port->is_listed = true;
	return port;
}

static void free_port(struct port *port)
{
	kept_close(&port->link.rate_file);
	counters_free(&port->counters);
}

/* Uplinks come whatever their number, so that the limit never costs the traffic. */
static void list_vports(struct port_set *set)
{
	const struct vport *last_uplink = switchdev_last_uplink(&set->switchdev, &set->reader);
	size_t representors = 0;

	vec_each(port, &set->ports)
		port->is_listed = false;
	vec_each(vport, &set->switchdev.vports) {
		enum port_role role = vport == last_uplink ? ROLE_UPLINK : vport->role;

		if (role == ROLE_NONE || (role == ROLE_REPRESENTOR && ++representors > LIMIT_PORTS))
			continue;

		struct port *port = list_port(set, vport->number, role);

		if (port)
			port->is_copy = vport != last_uplink;
		if (port && vport == last_uplink && !vport->netdev[0])
			memcpy(port->link.now.netdev, set->switchdev.uplink_netdev,
			       NETDEV_NAME_SIZE);
	}
	set->too_many_ports = representors > LIMIT_PORTS;
	table_drop(&set->ports, port, !port->is_listed, free_port(port));
	table_sort(&set->ports, compare_keys);
}

static void find_ports(struct port_set *set)
{
	struct dev_reader *reader = &set->reader;
	struct keys numbers = device_list_ports(&reader->device, &reader->env->config,
						dev_dir(reader), &reader->out->arena);

	set->listing_error = numbers.count || reader->device.has_netlink
				     ? 0
				     : dev_list(reader, WHOLE_DEVICE, "ports").err;
	/* A device shows in sysfs just before its ports do, and after they have gone. */
	if (set->listing_error == -ENOENT && reader->device.is_live)
		set->listing_error = 0;
	if (numbers.count)
		function_read(&set->function, reader, (uint32_t)numbers.at[0]);
	if (set->function.is_switchdev) {
		switchdev_scan(&set->switchdev, reader, &numbers);
		list_vports(set);
	} else {
		set->too_many_ports = numbers.count > LIMIT_PORTS;
		for (size_t i = 0; i < numbers.count && i < LIMIT_PORTS; i++)
			list_port(set, (uint32_t)numbers.at[i], set->function.role);
		table_sort(&set->ports, compare_keys);
	}
	vec_each(port, &set->ports)
		port->scanned = false;
}

void port_set_begin(struct port_set *set, const struct input *in, struct batch *out,
		    enum purpose purpose)
{
	struct dev_reader *reader = &set->reader;

	/* Under another name, other ports may be selected. */
	if (strcmp(reader->device.name, in->device.name) != 0)
		port_set_free(set);
	set->purpose = purpose;
	set->is_scanning =
		set->scans < (in->device.has_netlink ? 1 : SYSFS_SCANS) || !in->device.is_live;
	dev_begin(reader, in, out);
	if (set->is_scanning)
		find_ports(set);
	else if (set->function.is_switchdev && switchdev_update(&set->switchdev, reader))
		list_vports(set);
}

void port_set_end(struct port_set *set)
{
	/* A scan that was cut short does not count. After a rename the old name may return. */
	if (set->reader.is_gone)
		set->scans = 0;
	else if (set->is_scanning && set->ports.count && !set->listing_error &&
		 !set->reader.out->arena.failed && set->scans < SYSFS_SCANS)
		set->scans++;
	fd_close(set->reader.dir);
}

void port_set_free(struct port_set *set)
{
	vec_each(port, &set->ports)
		free_port(port);
	vec_free(&set->switchdev.vports);
	table_free(&set->ports);
	*set = (struct port_set){ 0 };
}

/*
 * False if the directory cannot be listed. One that is not there is no error: most ports lack some.
 */
static bool scan_dir(struct dev_reader *reader, uint32_t port, struct counters *counters,
		     enum counter_origin origin)
{
	struct listing files = dev_list(reader, port, counter_dir(origin));
	struct counter *counter;

	listing_each(name, files)
		if (!batch_check(reader->out, counters_add(counters, name, origin, &counter)) &&
		    counter && counter->origin == origin)
			counter->has_file = true;
	return !is_unreadable(files.err);
}

/* Sources are chosen once, so no plan may follow a scan that missed some. */
static bool may_plan(const struct dev_reader *reader)
{
	return !reader->out->arena.failed && !reader->is_gone;
}

static void scan_port(struct dev_reader *reader, struct port *port)
{
	struct counters *counters = &port->counters;

	port->names_known =
		reader->socket &&
		!batch_check(reader->out,
			     nldev_list_counters(reader->socket, reader->device.index, port->number,
						 counters_take, counters));

	bool is_listed = scan_dir(reader, port->number, counters, FROM_DRIVER);

	vec_each(counter, &counters->all)
		port->names_known |= counter->origin == FROM_DRIVER;
	/* The driver's counter must keep a name that a standard counter has too. */
	if (!may_plan(reader))
		return;
	is_listed &= scan_dir(reader, port->number, counters, FROM_STANDARD);
	is_listed &= scan_dir(reader, port->number, counters, FROM_EXTENDED);
	port->scanned = is_listed && may_plan(reader);
}

/*
 * A value is taken shortly before its read returns, however long the read has waited, so that is
 * its time. After a read longer than the deadline, we may have been suspended in between.
 */
static void stamp(const struct dev_reader *reader, struct counter *counter, uint64_t before_ns,
		  uint64_t after_ns)
{
	counter->time_ns = after_ns;
	counter->present &= after_ns - before_ns <= reader->env->config.deadline_ns;
}

/* Some functions have the standard files, though they cannot answer them. */
static bool is_refusal(struct dev_reader *reader, const struct counters *counters,
		       const struct counter *counter, int err, const char *text)
{
	char driver[64];

	if (err != -EINVAL || counter->origin == FROM_DRIVER)
		return strcmp(text, TEXT_OF_NO_COUNTER) == 0;
	file_link_name(dev_dir(reader), "device/driver", driver, sizeof(driver));
	return strcmp(driver, DRIVER_WITHOUT_STANDARD_COUNTERS) == 0 ||
	       ((counters->kind.role == ROLE_VF || counters->kind.role == ROLE_PLANE) &&
		!counter->is_traffic);
}

static void read_file(struct dev_reader *reader, uint32_t port, struct counters *counters,
		      struct counter *counter, uint64_t *time_ns)
{
	uint64_t value, before_ns = *time_ns;
	char text[NUMBER_SIZE];

	if (!counter->needed || !counter->has_file || counter->stands || reader->is_gone)
		return;

	int err = dev_read(reader, port, counter_dir(counter->origin), counter->metric->name,
			   &counter->file, text, sizeof(text));

	*time_ns = now_ns();
	if (!err && text_to_u64(text, &value))
		counter_set(counters, counter, value);
	else if (is_refusal(reader, counters, counter, err, text))
		counter_fail(counters, counter, -EOPNOTSUPP);
	else if (!is_out_of_resources(err))
		counter_fail(counters, counter, err ? err : -EBADMSG);
	stamp(reader, counter, before_ns, *time_ns);
}

static void read_files(struct dev_reader *reader, uint32_t port, struct counters *counters,
		       bool driver_done)
{
	uint64_t time_ns = now_ns();
	/* On mlx5 only this one fills the cache of sysfs, from which the others then come free. */
	struct counter *first =
		driver_done ? NULL : counters_find(counters, PROOF_OF_FUNCTION_COUNTERS);

	if (first)
		read_file(reader, port, counters, first, &time_ns);
	vec_each(counter, &counters->all)
		if (!driver_done && counter->origin == FROM_DRIVER && counter != first)
			read_file(reader, port, counters, counter, &time_ns);
	vec_each(counter, &counters->all)
		if (counter->origin != FROM_DRIVER)
			read_file(reader, port, counters, counter, &time_ns);
}

void port_read_standing(struct port_set *set, struct port *port, bool is_whole)
{
	struct counters *counters = &port->counters;
	uint64_t time_ns = now_ns();

	vec_each(counter, &counters->all) {
		bool counts_link_errors =
			counter->present &&
			link_error_on(counter->metric, counters->kind.is_ethernet);

		if (!counter->stands || !(is_whole || counts_link_errors))
			continue;
		counter->stands = counter->present = false;
		read_file(&set->reader, port->number, counters, counter, &time_ns);
	}
}

/* Returns true if netlink gave the driver's counters. */
static bool ask_netlink(struct dev_reader *reader, struct port *port)
{
	if (!reader->socket)
		return false;

	uint64_t before_ns = now_ns();
	int err = nldev_get_counters(reader->socket, reader->device.index, port->number,
				     counters_take, &port->counters);
	uint64_t after_ns = now_ns();

	vec_each(counter, &port->counters.all)
		if (counter->origin == FROM_DRIVER)
			stamp(reader, counter, before_ns, after_ns);
	port->netlink_error = batch_check(reader->out, err);
	port->names_known |= !err;
	/* EINVAL is also the answer for a device that has just left. */
	if (err && port->names_known)
		dev_dir(reader);
	return !err;
}

static bool plan(struct dev_reader *reader, struct counters *counters)
{
	return may_plan(reader) && !batch_check(reader->out, counters_plan(counters));
}

static struct port_kind kind_of(const struct function *function, const struct port *port)
{
	const struct link *link = &port->link.now;
	bool is_ethernet = link_is_ethernet(link);
	/* The second port of a RoCE card has no netdev until its own function has joined. */
	bool is_unaffiliated = function->shares_counters && is_ethernet && link->port > 1 &&
			       !link->netdev[0] && link->state != LINK_UNKNOWN &&
			       !port_state_is_up(link->state);

	return (struct port_kind){ link->role, is_ethernet, is_ethernet && !function->is_iwarp,
				   port->is_copy || is_unaffiliated };
}

/* Has a read of the port failed, and no counter answered? */
static bool has_only_failed(const struct port *port)
{
	bool any_failed = port->link.now.state_error;

	vec_each(counter, &port->counters.all) {
		if (counter->present)
			return false;
		any_failed |= counter->error != 0;
	}
	return any_failed;
}

bool port_read_counters(struct port_set *set, struct port *port, bool is_slow_poll)
{
	struct dev_reader *reader = &set->reader;
	struct counters *counters = &port->counters;

	if (!port->scanned)
		scan_port(reader, port);
	counters_set_kind(counters, kind_of(&set->function, port));
	counters_begin_poll(counters, is_slow_poll);
	if (port->names_known && !plan(reader, counters))
		return false;

	/* Too large a reply will stay so, and costs a command each time. */
	bool driver_done = (!port->names_known || counters->needs_driver) &&
			   (port->netlink_error != -EMSGSIZE || is_slow_poll) &&
			   ask_netlink(reader, port);

	if (!plan(reader, counters))
		return false;
	read_files(reader, port->number, counters, driver_done);
	/* While errors go on, the link may be their cause, and a clear would erase the evidence. */
	if (counters->has_news || counters->has_errors)
		port_read_standing(set, port, counters->has_news);
	/* The driver's counters, though not selected, tell whether the adapter answers at all. */
	if (port->names_known && !counters->needs_driver && has_only_failed(port))
		ask_netlink(reader, port);
	return plan(reader, counters);
}

void port_sample(struct port_set *set, struct port *port, bool may_ask_state, struct entity *sample)
{
	if (port->link.needs_state &&
	    (!port->scanned || (port->counters.kind.is_copy && may_ask_state)))
		link_read(&port->link, &set->reader, !port->scanned, false);
	if (port->link.now.role != ROLE_REPRESENTOR && port_read_counters(set, port, false))
		counters_report(&port->counters, sample);
}

void device_read_counters(struct port_set *set, struct counters *counters, struct entity *entity)
{
	counters->first_port = set->ports.count ? &set->ports.at->counters : NULL;
	if (set->is_scanning || !counters->planned)
		scan_dir(&set->reader, WHOLE_DEVICE, counters, FROM_DRIVER);
	counters_begin_poll(counters, true);
	if (!plan(&set->reader, counters))
		return;
	read_files(&set->reader, WHOLE_DEVICE, counters, false);
	counters_report(counters, entity);
}
