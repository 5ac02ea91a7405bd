// SPDX-License-Identifier: MIT
/*
 * Stand-in adapters, for tests only: devices that move no data, through which the real RDMA core
 * serves any vendor's counters over real netlink and sysfs.
 *
 * Write lines to /proc/standin. In a name, \040 is a space.
 *
 *   DEV new PORTS               0 makes a switch, which has only port 0
 *   DEV pma_width 32|64         offer counters/; before `register`
 *   DEV register
 *   DEV remove
 *   DEV delay MS                each command takes this long, uninterruptibly
 *   DEV hang KIND...            these commands wait, uninterruptibly, until the next `hang`
 *   DEV fail KIND...            these commands fail
 *   DEV hw NAME VALUE           set a counter; new names come before `register`
 *   DEV:PORT hw|optional|pma|ethtool NAME VALUE      optional ones after all the others
 *   DEV:PORT rate NAME PER_S    a hw, pma or ethtool counter follows the clock
 *   DEV:PORT burst NAME PER_S AFTER_MS FOR_MS EVERY_MS      on top of that; every 0 ms is once
 *   DEV:PORT state STATE PHYS_STATE       the kernel's numbers
 *   DEV:PORT speed WIDTH SPEED            enum ib_port_width and enum ib_port_speed
 *   DEV:PORT layer LAYER                  enum rdma_link_layer
 *   DEV:PORT netdev NAME        make a netdev that has the port's ethtool counters
 *   DEV:PORT attach NAME        any netdev, such as a bond, becomes the port's
 *
 * A KIND is one of kind_names, `all` or `none`. Reading /proc/standin gives, for each device, how
 * many commands of each kind it has had, and how many callers hang in it now.
 */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>

#define MAX_PORTS 4
#define MAX_LINE 1024
#define MAX_NUMBERS 4

enum kind {
	HW,
	PMA,
	PMA_EXT,
	QUERY,
	ETHTOOL,
	KINDS
};
static const char *const kind_names[KINDS] = { "hw", "pma", "pma_ext", "query", "ethtool" };

struct burst {
	u64 per_second, start_ns, length_ns, period_ns;
};

struct counter {
	u64 value; /* at since_ns */
	u64 since_ns;
	u64 per_second;
	struct burst burst;
};

/* Two parallel arrays, because the core wants the names in an array of their own. */
struct bank {
	struct rdma_stat_desc *names;
	struct counter *counters;
	int count;
};

struct port {
	struct adapter *adapter;
	struct bank hw, pma, ethtool;
	struct ib_port_attr attr;
	enum rdma_link_layer layer;
	struct net_device *netdev;
};

struct adapter {
	struct ib_device ib;
	struct list_head link;
	char name[IB_DEVICE_NAME_MAX];	  /* as created, whatever it is renamed to */
	struct port ports[MAX_PORTS + 1]; /* the hw bank of port 0 is the device's */
	bool registered;
	unsigned int pma_width, delay_ms;
	unsigned long hanging, failing; /* a bit for each kind */
	atomic_t tally[KINDS], waiting;
};

static LIST_HEAD(adapters);
static DEFINE_MUTEX(adapters_lock); /* the driver hooks never take it */
static DEFINE_SPINLOCK(counters_lock);
static DECLARE_WAIT_QUEUE_HEAD(released);

/* Where the core looks for each standard counter, in bits from the start of the attribute. */
static const struct pma_field {
	const char *name;
	unsigned int offset, width, ext_offset;
} pma_fields[] = {
	{ "symbol_error", 32, 16 },
	{ "link_error_recovery", 48, 8 },
	{ "link_downed", 56, 8 },
	{ "port_rcv_errors", 64, 16 },
	{ "port_rcv_remote_physical_errors", 80, 16 },
	{ "port_rcv_switch_relay_errors", 96, 16 },
	{ "port_xmit_discards", 112, 16 },
	{ "port_xmit_constraint_errors", 128, 8 },
	{ "port_rcv_constraint_errors", 136, 8 },
	{ "local_link_integrity_errors", 152, 4 },
	{ "excessive_buffer_overrun_errors", 156, 4 },
	{ "VL15_dropped", 176, 16 },
	{ "port_xmit_data", 192, 32, 64 },
	{ "port_rcv_data", 224, 32, 128 },
	{ "port_xmit_packets", 256, 32, 192 },
	{ "port_rcv_packets", 288, 32, 256 },
	{ "port_xmit_wait", 320, 32 },
	{ "unicast_xmit_packets", 0, 0, 320 },
	{ "unicast_rcv_packets", 0, 0, 384 },
	{ "multicast_xmit_packets", 0, 0, 448 },
	{ "multicast_rcv_packets", 0, 0, 512 },
};

/* Counters */

static u64 time_in_bursts(const struct burst *burst, u64 now)
{
	u64 elapsed = now > burst->start_ns ? now - burst->start_ns : 0;

	if (!burst->period_ns)
		return min(elapsed, burst->length_ns);
	return elapsed / burst->period_ns * burst->length_ns +
	       min(elapsed % burst->period_ns, burst->length_ns);
}

static u64 value_at(const struct counter *c, u64 now)
{
	u64 bursting = time_in_bursts(&c->burst, now) - time_in_bursts(&c->burst, c->since_ns);

	return c->value + mul_u64_u64_div_u64(c->per_second, now - c->since_ns, NSEC_PER_SEC) +
	       mul_u64_u64_div_u64(c->burst.per_second, bursting, NSEC_PER_SEC);
}

static void read_counters(const struct counter *counters, int count, u64 *values)
{
	u64 now;

	spin_lock(&counters_lock);
	now = ktime_get_ns();
	for (int i = 0; i < count; i++)
		values[i] = counters[i].per_second || counters[i].burst.per_second
				    ? value_at(&counters[i], now)
				    : counters[i].value;
	spin_unlock(&counters_lock);
}

static struct counter *find_counter(const struct bank *bank, const char *name)
{
	for (int i = 0; i < bank->count; i++)
		if (!strcmp(bank->names[i].name, name))
			return &bank->counters[i];
	return NULL;
}

/* The guest is small and short-lived: allocations here may as well not fail. */
static struct counter *add_counter(struct bank *bank, const char *name, unsigned int flags)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOFAIL;
	int i = bank->count++;

	bank->names = krealloc_array(bank->names, bank->count, sizeof(*bank->names), gfp);
	bank->counters = krealloc_array(bank->counters, bank->count, sizeof(*bank->counters), gfp);
	bank->names[i] = (struct rdma_stat_desc){ .name = kstrdup(name, gfp), .flags = flags };
	bank->counters[i] = (struct counter){};
	return &bank->counters[i];
}

static void free_bank(struct bank *bank)
{
	for (int i = 0; i < bank->count; i++)
		kfree(bank->names[i].name);
	kfree(bank->names);
	kfree(bank->counters);
}

/* The driver */

static struct port *port_of(struct ib_device *ib, u32 number)
{
	return &container_of(ib, struct adapter, ib)->ports[number];
}

/* What a firmware command would do to its caller. */
static int device_command(struct adapter *adapter, enum kind kind)
{
	unsigned long delay_us = READ_ONCE(adapter->delay_ms) * USEC_PER_MSEC;

	if (!READ_ONCE(adapter->registered))
		return 0;
	atomic_inc(&adapter->tally[kind]);
	if (test_bit(kind, &adapter->hanging)) {
		atomic_inc(&adapter->waiting);
		wait_event(released, !test_bit(kind, &adapter->hanging));
		atomic_dec(&adapter->waiting);
	}
	/* msleep() rounds up to whole ticks, which makes 8 ms of 1. */
	if (delay_us)
		usleep_range(delay_us, delay_us);
	return test_bit(kind, &adapter->failing) ? -EIO : 0;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	return 0;
}

static void get_firmware(struct ib_device *ib, char *text)
{
	strscpy(text, "stand-in", IB_FW_VERSION_NAME_MAX);
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	struct port *port = port_of(ib, number);
	int error = device_command(port->adapter, QUERY);

	spin_lock(&counters_lock);
	*attr = port->attr;
	spin_unlock(&counters_lock);
	return error;
}

static int get_port_immutable(struct ib_device *ib, u32 number, struct ib_port_immutable *out)
{
	/* A protocol that none of the core's clients wants to manage. */
	out->core_cap_flags = RDMA_CORE_CAP_PROT_USNIC;
	out->gid_tbl_len = 1;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 number)
{
	return port_of(ib, number)->layer;
}

static struct rdma_hw_stats *alloc_port_stats(struct ib_device *ib, u32 number)
{
	const struct bank *bank = &port_of(ib, number)->hw;
	struct rdma_hw_stats *stats = rdma_alloc_hw_stats_struct(bank->names, bank->count,
								 RDMA_HW_STATS_DEFAULT_LIFESPAN);

	for (int i = 0; stats && i < bank->count; i++)
		if (bank->names[i].flags & IB_STAT_FLAG_OPTIONAL)
			set_bit(i, stats->is_disabled);
	return stats;
}

static struct rdma_hw_stats *alloc_device_stats(struct ib_device *ib)
{
	return alloc_port_stats(ib, 0);
}

static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 number, int index)
{
	struct port *port = port_of(ib, number);
	int error = device_command(port->adapter, HW);

	if (error)
		return error;
	read_counters(port->hw.counters, port->hw.count, stats->value);
	return port->hw.count;
}

static int switch_optional(struct ib_device *ib, u32 number, unsigned int index, bool enable)
{
	return 0;
}

/* Big-endian, and stuck at the ceiling like the real ones. */
static void put_field(u8 *data, unsigned int offset, unsigned int width, u64 value)
{
	value = min_t(u64, value, GENMASK_ULL(width - 1, 0));
	if (width == 4)
		data[offset / 8] |= value << (4 - offset % 8);
	for (unsigned int byte = width / 8; byte--; value >>= 8)
		data[offset / 8 + byte] = value;
}

static int process_mad(struct ib_device *ib, int flags, u32 number, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	struct port *port = port_of(ib, number);
	bool extended = in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT;
	u8 *data = ((struct ib_pma_mad *)out)->data;
	u64 values[ARRAY_SIZE(pma_fields)];

	if (device_command(port->adapter, extended ? PMA_EXT : PMA))
		return IB_MAD_RESULT_FAILURE;
	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		if (port->adapter->pma_width == 64)
			((struct ib_class_port_info *)data)->capability_mask =
				IB_PMA_CLASS_CAP_EXT_WIDTH;
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}

	read_counters(port->pma.counters, ARRAY_SIZE(values), values);
	for (int i = 0; i < ARRAY_SIZE(values); i++) {
		const struct pma_field *field = &pma_fields[i];

		if (!values[i])
			continue;
		if (extended && field->ext_offset)
			put_field(data, field->ext_offset, 64, values[i]);
		else if (!extended && field->width)
			put_field(data, field->offset, field->width, values[i]);
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.query_device = query_device,
	.get_dev_fw_str = get_firmware,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.get_hw_stats = get_hw_stats,
	.modify_hw_stat = switch_optional,
};

/* A port's netdev */

static struct port **netdev_port(struct net_device *netdev)
{
	return netdev_priv(netdev);
}

static netdev_tx_t drop_packet(struct sk_buff *skb, struct net_device *netdev)
{
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static int change_carrier(struct net_device *netdev, bool on)
{
	if (on)
		netif_carrier_on(netdev);
	else
		netif_carrier_off(netdev);
	return 0;
}

static int count_ethtool_stats(struct net_device *netdev, int set)
{
	return set == ETH_SS_STATS ? (*netdev_port(netdev))->ethtool.count : -EOPNOTSUPP;
}

static void name_ethtool_stats(struct net_device *netdev, u32 set, u8 *names)
{
	const struct bank *bank = &(*netdev_port(netdev))->ethtool;

	for (int i = 0; i < bank->count; i++)
		ethtool_sprintf(&names, "%s", bank->names[i].name);
}

static void get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	struct port *port = *netdev_port(netdev);

	device_command(port->adapter, ETHTOOL);
	read_counters(port->ethtool.counters, port->ethtool.count, values);
}

static const struct net_device_ops netdev_ops = {
	.ndo_start_xmit = drop_packet,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_change_carrier = change_carrier,
};

static const struct ethtool_ops ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.get_sset_count = count_ethtool_stats,
	.get_strings = name_ethtool_stats,
	.get_ethtool_stats = get_ethtool_stats,
};

/* Commands */

struct request {
	struct adapter *adapter;
	struct port *port;
	u32 port_number;
	char **words; /* after the verb, up to a NULL */
	u64 numbers[MAX_NUMBERS];
};

static int new_adapter(const char *name, u64 ports)
{
	static u64 guid;
	struct adapter *adapter = ports <= MAX_PORTS ? ib_alloc_device(adapter, ib) : NULL;

	if (!adapter)
		return -EINVAL;
	strscpy(adapter->name, name, sizeof(adapter->name));
	adapter->ib.node_type = ports ? RDMA_NODE_IB_CA : RDMA_NODE_IB_SWITCH;
	adapter->ib.is_switch = !ports;
	adapter->ib.phys_port_cnt = ports ?: 1;
	adapter->ib.node_guid = cpu_to_be64(++guid);
	for (struct port *port = adapter->ports; port <= &adapter->ports[ports]; port++) {
		port->adapter = adapter;
		port->layer = IB_LINK_LAYER_INFINIBAND;
		port->attr = (struct ib_port_attr){
			.state = IB_PORT_ACTIVE,
			.phys_state = IB_PORT_PHYS_STATE_LINK_UP,
			.active_width = IB_WIDTH_4X,
			.active_speed = IB_SPEED_EDR,
			.gid_tbl_len = 1,
			.lid = guid,
		};
		for (int i = 0; i < ARRAY_SIZE(pma_fields); i++)
			add_counter(&port->pma, pma_fields[i].name, 0);
	}
	list_add_tail(&adapter->link, &adapters);
	return 0;
}

static int do_register(struct request *r)
{
	struct adapter *adapter = r->adapter;
	int error;

	if (adapter->registered)
		return -EEXIST;
	ib_set_device_ops(&adapter->ib, &device_ops);
	if (adapter->ports[0].hw.count)
		adapter->ib.ops.alloc_hw_device_stats = alloc_device_stats;
	if (adapter->ports[1].hw.count)
		adapter->ib.ops.alloc_hw_port_stats = alloc_port_stats;
	if (adapter->pma_width)
		adapter->ib.ops.process_mad = process_mad;
	error = ib_register_device(&adapter->ib, adapter->name, NULL);
	WRITE_ONCE(adapter->registered, !error);
	return error;
}

static int do_remove(struct request *r)
{
	struct adapter *adapter = r->adapter;

	/* Removal waits for the commands in flight. */
	WRITE_ONCE(adapter->delay_ms, 0);
	WRITE_ONCE(adapter->hanging, 0);
	wake_up_all(&released);
	if (adapter->registered)
		ib_unregister_device(&adapter->ib);
	for (struct port *port = adapter->ports; port <= &adapter->ports[MAX_PORTS]; port++) {
		if (port->netdev) {
			unregister_netdev(port->netdev);
			free_netdev(port->netdev);
		}
		free_bank(&port->hw);
		free_bank(&port->pma);
		free_bank(&port->ethtool);
	}
	list_del(&adapter->link);
	ib_dealloc_device(&adapter->ib);
	return 0;
}

static int do_pma_width(struct request *r)
{
	r->adapter->pma_width = r->numbers[0];
	return 0;
}

static int do_delay(struct request *r)
{
	WRITE_ONCE(r->adapter->delay_ms, r->numbers[0]);
	return 0;
}

static int parse_kinds(char **words, unsigned long *out)
{
	unsigned long kinds = 0;

	for (; *words; words++) {
		int kind = match_string(kind_names, KINDS, *words);

		if (kind >= 0)
			kinds |= BIT(kind);
		else if (!strcmp(*words, "all"))
			kinds = ~0UL;
		else if (strcmp(*words, "none"))
			return -EINVAL;
	}
	WRITE_ONCE(*out, kinds);
	return 0;
}

static int do_hang(struct request *r)
{
	int error = parse_kinds(r->words, &r->adapter->hanging);

	wake_up_all(&released);
	return error;
}

static int do_fail(struct request *r)
{
	return parse_kinds(r->words, &r->adapter->failing);
}

static int set_counter(struct request *r, struct bank *bank, bool may_add, unsigned int flags)
{
	struct counter *counter = find_counter(bank, r->words[0]);

	if (!counter && !may_add)
		return -ENOENT;
	if (!counter)
		counter = add_counter(bank, r->words[0], flags);
	spin_lock(&counters_lock);
	counter->value = r->numbers[0];
	counter->since_ns = ktime_get_ns();
	spin_unlock(&counters_lock);
	return 0;
}

static int do_hw(struct request *r)
{
	return set_counter(r, &r->port->hw, !r->adapter->registered, 0);
}

static int do_optional(struct request *r)
{
	return set_counter(r, &r->port->hw, !r->adapter->registered, IB_STAT_FLAG_OPTIONAL);
}

static int do_pma(struct request *r)
{
	return set_counter(r, &r->port->pma, false, 0);
}

static int do_ethtool(struct request *r)
{
	return set_counter(r, &r->port->ethtool, !r->port->netdev, 0);
}

static int set_pace(struct request *r, bool burst)
{
	const char *name = r->words[0];
	struct counter *c = find_counter(&r->port->hw, name) ?: find_counter(&r->port->pma, name);
	const u64 *n = r->numbers;
	u64 now;

	c = c ?: find_counter(&r->port->ethtool, name);
	if (!c)
		return -ENOENT;
	spin_lock(&counters_lock);
	now = ktime_get_ns();
	c->value = value_at(c, now);
	c->since_ns = now;
	if (burst)
		c->burst = (struct burst){ n[0], now + n[1] * NSEC_PER_MSEC, n[2] * NSEC_PER_MSEC,
					   n[3] * NSEC_PER_MSEC };
	else
		c->per_second = n[0];
	spin_unlock(&counters_lock);
	return 0;
}

static int do_rate(struct request *r)
{
	return set_pace(r, false);
}

static int do_burst(struct request *r)
{
	return set_pace(r, true);
}

static int do_state(struct request *r)
{
	spin_lock(&counters_lock);
	r->port->attr.state = r->numbers[0];
	r->port->attr.phys_state = r->numbers[1];
	spin_unlock(&counters_lock);
	return 0;
}

static int do_speed(struct request *r)
{
	spin_lock(&counters_lock);
	r->port->attr.active_width = r->numbers[0];
	r->port->attr.active_speed = r->numbers[1];
	spin_unlock(&counters_lock);
	return 0;
}

static int do_layer(struct request *r)
{
	r->port->layer = r->numbers[0];
	return 0;
}

static int do_netdev(struct request *r)
{
	struct net_device *netdev;
	int error;

	if (r->port->netdev)
		return -EEXIST;
	netdev = alloc_netdev(sizeof(r->port), r->words[0], NET_NAME_USER, ether_setup);
	if (!netdev)
		return -ENOMEM;
	*netdev_port(netdev) = r->port;
	netdev->netdev_ops = &netdev_ops;
	netdev->ethtool_ops = &ethtool_ops;
	eth_hw_addr_random(netdev);
	error = register_netdev(netdev);
	if (error)
		free_netdev(netdev);
	else
		r->port->netdev = netdev;
	return error;
}

static int do_attach(struct request *r)
{
	struct net_device *netdev;
	int error;

	/* Only unregistering lets go of the netdev. */
	if (!r->adapter->registered)
		return -ENODEV;
	netdev = dev_get_by_name(&init_net, r->words[0]);
	if (!netdev)
		return -ENOENT;
	error = ib_device_set_netdev(&r->adapter->ib, netdev, r->port_number);
	dev_put(netdev);
	return error;
}

/* A verb takes so many names, then so many numbers. */
static const struct verb {
	const char *word;
	int names, numbers;
	int (*run)(struct request *r);
} verbs[] = {
	{ "new", 0, 1, NULL },	       { "register", 0, 0, do_register },
	{ "remove", 0, 0, do_remove }, { "pma_width", 0, 1, do_pma_width },
	{ "delay", 0, 1, do_delay },   { "hang", 1, 0, do_hang },
	{ "fail", 1, 0, do_fail },     { "optional", 1, 1, do_optional },
	{ "hw", 1, 1, do_hw },	       { "ethtool", 1, 1, do_ethtool },
	{ "pma", 1, 1, do_pma },       { "rate", 1, 1, do_rate },
	{ "burst", 1, 4, do_burst },   { "state", 0, 2, do_state },
	{ "speed", 0, 2, do_speed },   { "layer", 0, 1, do_layer },
	{ "netdev", 1, 0, do_netdev }, { "attach", 1, 0, do_attach },
};

static struct adapter *find_adapter(const char *name)
{
	struct adapter *adapter;

	list_for_each_entry(adapter, &adapters,
			    link) if (!strcmp(adapter->name, name)) return adapter;
	return NULL;
}

static int run_verb(const struct verb *verb, char *target, char **words, int count)
{
	struct request r = { .words = words };
	const char *name = strsep(&target, ":");

	if (count < verb->names + verb->numbers)
		return -EINVAL;
	for (int i = 0; i < verb->numbers; i++)
		if (kstrtou64(words[verb->names + i], 0, &r.numbers[i]))
			return -EINVAL;
	if (target && (kstrtou32(target, 10, &r.port_number) || r.port_number > MAX_PORTS))
		return -EINVAL;

	r.adapter = find_adapter(name);
	if (!verb->run)
		return r.adapter ? -EEXIST : new_adapter(name, r.numbers[0]);
	if (!r.adapter || !r.adapter->ports[r.port_number].adapter)
		return -ENODEV;
	r.port = &r.adapter->ports[r.port_number];
	return verb->run(&r);
}

static int run_line(const char *line)
{
	int count, error = -EINVAL;
	char **words = argv_split(GFP_KERNEL, line, &count);

	if (!words)
		return -ENOMEM;
	for (int i = 0; i < count; i++)
		string_unescape_inplace(words[i], UNESCAPE_OCTAL);
	mutex_lock(&adapters_lock);
	for (int i = 0; count >= 2 && i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(words[1], verbs[i].word))
			error = run_verb(&verbs[i], words[0], words + 2, count - 2);
	mutex_unlock(&adapters_lock);
	argv_free(words);
	if (error)
		pr_err("standin: error %d from: %s\n", error, line);
	return error;
}

/* /proc/standin */

static int show_tallies(struct seq_file *file, void *unused)
{
	struct adapter *adapter;

	mutex_lock(&adapters_lock);
	list_for_each_entry(adapter, &adapters, link)
	{
		seq_puts(file, adapter->name);
		for (int kind = 0; kind < KINDS; kind++)
			seq_printf(file, " %s=%d", kind_names[kind],
				   atomic_read(&adapter->tally[kind]));
		seq_printf(file, " waiting=%d\n", atomic_read(&adapter->waiting));
	}
	mutex_unlock(&adapters_lock);
	return 0;
}

/* A write may end in the middle of a line. */
struct unfinished_line {
	char text[MAX_LINE];
	size_t length;
};

static int control_open(struct inode *inode, struct file *file)
{
	struct unfinished_line *line = kzalloc(sizeof(*line), GFP_KERNEL);
	int error = line ? single_open(file, show_tallies, line) : -ENOMEM;

	if (error)
		kfree(line);
	return error;
}

static struct unfinished_line *line_of(struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static int control_release(struct inode *inode, struct file *file)
{
	kfree(line_of(file));
	return single_release(inode, file);
}

static ssize_t control_write(struct file *file, const char __user *data, size_t size, loff_t *at)
{
	struct unfinished_line *line = line_of(file);
	char *text = vmemdup_user(data, size);
	int error = 0;

	if (IS_ERR(text))
		return PTR_ERR(text);
	for (size_t i = 0; i < size && !error; i++) {
		if (text[i] == '\n') {
			line->text[line->length] = '\0';
			line->length = 0;
			error = run_line(line->text);
		} else if (line->length < MAX_LINE - 1) {
			line->text[line->length++] = text[i];
		} else {
			error = -E2BIG;
		}
	}
	kvfree(text);
	return error ?: (ssize_t)size;
}

static const struct proc_ops control_ops = {
	.proc_open = control_open,
	.proc_read = seq_read,
	.proc_lseek = seq_lseek,
	.proc_write = control_write,
	.proc_release = control_release,
};

/* There is no exit function: the module stays until the guest stops. */
static int __init standin_init(void)
{
	return proc_create("standin", 0644, NULL, &control_ops) ? 0 : -ENOMEM;
}
module_init(standin_init);

MODULE_DESCRIPTION("Stand-in RDMA adapters for tests");
MODULE_LICENSE("Dual MIT/GPL");
