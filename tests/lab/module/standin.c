// SPDX-License-Identifier: MIT
/*
 * Stand-in adapters, for tests only: devices that move no data, through which the real RDMA core
 * serves any vendor's counters over real netlink and sysfs.
 *
 * Write lines to /proc/standin. In a name, \040 is a space.
 *
 *   DEV new PORTS               0 makes a switch, which has only port 0
 *   DEV pma_width 32|64         offer counters/; before `register`
 *   DEV function ADDRESS DRIVER       its folder `device`; before its netdevs and `register`
 *   DEV sensors                 that function has an hwmon with two temperatures
 *   DEV physfn OTHER            that function is a virtual one of OTHER's
 *   DEV mode roce|lag|switchdev       act as mlx5 does on Ethernet; before `register`
 *   DEV register
 *   DEV planes_of PARENT        register as PARENT's smi sub-device; before 6.11, only beside it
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
 *   DEV:PORT caps MASK                    enum ib_port_capability_mask_bits
 *   DEV:PORT netdev NAME        make a netdev that has the port's ethtool counters
 *   DEV:PORT unplug             remove that netdev; only with a mode
 *   DEV:PORT attach NAME        any netdev, such as a bond, becomes the port's; not with a mode
 *   DEV:PORT mbps SPEED         the netdev's speed; with 0 it has none
 *   DEV:PORT port_name NAME     the netdev's phys_port_name; it also gets a phys_switch_id
 *   DEV:PORT rename OLD NEW     an ethtool counter changes its name
 *   DEV:PORT forget NAME        an ethtool counter goes
 *
 * PORT may be a range, such as 1-300. Changes to the names of ethtool counters wait for RTNL, so
 * make none while `ethtool` hangs.
 *
 * With a mode, the kernel names each port's own netdev, and the port's state is that netdev's:
 *
 *   roce        The core keeps a GID table. Without carrier the rate reads 40 Gb/s.
 *   lag         The same, but the state is that of the netdev's bond, and the kernel names the
 *               bond's active member if it has one.
 *   switchdev   There are no GIDs. All ports share one set of pma counters. The hw counters of
 *               uplinks (a port_name such as p0) and of ports without a netdev stay 0.
 *
 * A KIND is one of kind_names, `all` or `none`. Reading /proc/standin gives, for each device, how
 * many commands of each kind it has had, and how many callers hang in it now.
 *
 * /proc/standin-firmware gives how many firmware commands mlx5 would have sent for those calls, and
 * how many of them under the RTNL lock. The prices follow its source in Linux 6.12.
 */
#include <linux/ctype.h>
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>
#include <linux/utsname.h>
#include <linux/version.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>

/* The bonding driver has a struct port of its own. */
#define port bonding_port
#include <net/bonding.h>
#undef port

#define HAS_SUB_DEVICES (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0))

#define MAX_PORTS 300
#define ROCE_GIDS 8
#define FIRST_GUID 0x0a1b2c3d4e5f0000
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

enum mode {
	PLAIN,
	ROCE,
	LAG,
	SWITCHDEV,
	MODES
};
static const char *const mode_names[MODES] = { "plain", "roce", "lag", "switchdev" };

/* mlx5's firmware commands for each call. */
enum price {
	PRICE_QUERY_INFINIBAND = 5, /* the vport context, PTYS, PMTU twice, PVLC */
	PRICE_QUERY_ETHERNET = 2,   /* PTYS, the vport context */
	PRICE_HW_STATS = 3,	    /* queue counters, PPCNT, congestion */
	PRICE_PMA = 1,
	PRICE_SENSOR = 1,
	PRICE_PFC_SETTING = 2, /* in each count, list or read of the ethtool statistics */
	PRICE_ETHTOOL_GROUPS = 35,
	PRICE_LINK_SETTINGS = 3, /* PTYS, the pause setting, the FEC mode */
	PRICE_PAUSE = 1,	 /* for the setting, and again for the statistics */
};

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
	u32 mbps;
	char port_name[IFNAMSIZ];
};

/* What sysfs shows of a PCI function. */
struct function {
	struct device dev;
	struct kobject *driver, *hwmons, *hwmon;
	struct adapter *adapter;
	unsigned int users;
};

struct adapter {
	struct ib_device ib;
	struct list_head link;
	char name[IB_DEVICE_NAME_MAX]; /* as created, whatever it is renamed to */
	struct port *ports;	       /* the hw bank of port 0 is the device's */
	u32 last_port;
	struct function *function;
	enum mode mode;
	bool registered;
	unsigned int pma_width, delay_ms;
	unsigned long hanging, failing; /* a bit for each kind */
	atomic_t tally[KINDS], waiting;
	atomic_t firmware, under_rtnl;
};

static struct device *functions;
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

static struct bank *pma_of(struct port *port)
{
	return port->adapter->mode == SWITCHDEV ? &port->adapter->ports[1].pma : &port->pma;
}

static void charge(struct adapter *adapter, int commands)
{
	atomic_add(commands, &adapter->firmware);
}

static void charge_under_rtnl(struct net_device *netdev, int commands)
{
	struct adapter *adapter = (*(struct port **)netdev_priv(netdev))->adapter;

	charge(adapter, commands);
	atomic_add(commands, &adapter->under_rtnl);
}

/* What a firmware command would do to its caller. */
static int device_command(struct adapter *adapter, enum kind kind)
{
	unsigned long delay_us = READ_ONCE(adapter->delay_ms) * USEC_PER_MSEC;

	/* A bond's second function has a netdev, but no RDMA device. */
	if (!READ_ONCE(adapter->registered) && kind != ETHTOOL)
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
	attr->sys_image_guid = ib->node_guid;
	return 0;
}

static void get_firmware(struct ib_device *ib, char *text)
{
	strscpy(text, "stand-in", IB_FW_VERSION_NAME_MAX);
}

/* Called under RCU. */
static struct net_device *bond_of(const struct port *port, struct net_device *netdev)
{
	struct net_device *master = netdev ? netdev_master_upper_dev_get_rcu(netdev) : NULL;

	return port->adapter->mode == LAG && master && netif_is_bond_master(master) ? master : NULL;
}

static struct net_device *get_netdev(struct ib_device *ib, u32 number)
{
	struct port *port = port_of(ib, number);
	struct net_device *netdev, *bond;

	rcu_read_lock();
	netdev = READ_ONCE(port->netdev);
	bond = bond_of(port, netdev);
	if (bond)
		netdev = bond_option_active_slave_get_rcu(netdev_priv(bond)) ?: netdev;
	dev_hold(netdev);
	rcu_read_unlock();
	return netdev;
}

static bool has_link(const struct net_device *netdev)
{
	return netdev && netif_running(netdev) && netif_carrier_ok(netdev);
}

static void follow_netdev(const struct port *port, struct ib_port_attr *attr)
{
	struct net_device *netdev;
	bool is_up;

	rcu_read_lock();
	netdev = READ_ONCE(port->netdev);
	is_up = has_link(bond_of(port, netdev) ?: netdev);
	attr->state = is_up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = is_up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	if (port->adapter->mode != SWITCHDEV && !has_link(netdev)) {
		attr->active_width = IB_WIDTH_4X;
		attr->active_speed = IB_SPEED_QDR;
	}
	rcu_read_unlock();
}

static int count_gids(const struct adapter *adapter)
{
	if (adapter->mode == PLAIN)
		return 1;
	return adapter->mode == SWITCHDEV ? 0 : ROCE_GIDS;
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	struct port *port = port_of(ib, number);
	bool is_ethernet = port->adapter->mode != PLAIN || port->layer == IB_LINK_LAYER_ETHERNET;
	int error = device_command(port->adapter, QUERY);

	charge(port->adapter, is_ethernet ? PRICE_QUERY_ETHERNET : PRICE_QUERY_INFINIBAND);
	spin_lock(&counters_lock);
	*attr = port->attr;
	spin_unlock(&counters_lock);
	attr->gid_tbl_len = count_gids(port->adapter);
	if (port->adapter->mode != PLAIN)
		follow_netdev(port, attr);
	return error;
}

static int get_port_immutable(struct ib_device *ib, u32 number, struct ib_port_immutable *out)
{
	/* Bare protocols, so that none of the core's clients wants to manage the port. */
	static const u32 protocols[MODES] = {
		[PLAIN] = RDMA_CORE_CAP_PROT_USNIC,
		[ROCE] = RDMA_CORE_CAP_PROT_ROCE | RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP,
		[LAG] = RDMA_CORE_CAP_PROT_ROCE | RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP,
		[SWITCHDEV] = RDMA_CORE_CAP_PROT_RAW_PACKET,
	};
	const struct adapter *adapter = port_of(ib, number)->adapter;

	out->core_cap_flags = protocols[adapter->mode];
	out->gid_tbl_len = count_gids(adapter);
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 number)
{
	const struct port *port = port_of(ib, number);

	return port->adapter->mode == PLAIN ? port->layer : IB_LINK_LAYER_ETHERNET;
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

static bool is_representor(const struct port *port)
{
	return READ_ONCE(port->netdev) &&
	       !(port->port_name[0] == 'p' && isdigit(port->port_name[1]));
}

static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 number, int index)
{
	struct port *port = port_of(ib, number);
	int error;

	if (port->adapter->mode == SWITCHDEV && number && !is_representor(port))
		return port->hw.count;
	error = device_command(port->adapter, HW);
	if (error)
		return error;
	charge(port->adapter, PRICE_HW_STATS);
	read_counters(port->hw.counters, port->hw.count, stats->value);
	/* The core renews its cache when all were read, which mlx5 says only for the first. */
	if (port->adapter->mode == SWITCHDEV && !number && index && index < port->hw.count)
		return 0;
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

	charge(port->adapter, PRICE_PMA);
	if (device_command(port->adapter, extended ? PMA_EXT : PMA))
		return IB_MAD_RESULT_FAILURE;
	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		if (port->adapter->pma_width == 64)
			((struct ib_class_port_info *)data)->capability_mask =
				IB_PMA_CLASS_CAP_EXT_WIDTH;
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}

	read_counters(pma_of(port)->counters, ARRAY_SIZE(values), values);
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

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "STAND_IN_1\n");
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *card_attrs[] = { &dev_attr_board_id.attr, NULL };
static const struct attribute_group card_group = { .attrs = card_attrs };

static int register_adapter(struct adapter *adapter);

static void unregister_adapter(struct ib_device *ib)
{
	struct adapter *adapter = container_of(ib, struct adapter, ib);

	/* Removal waits for the commands in flight. */
	WRITE_ONCE(adapter->delay_ms, 0);
	WRITE_ONCE(adapter->hanging, 0);
	wake_up_all(&released);
	if (adapter->registered)
		ib_unregister_device(ib);
	WRITE_ONCE(adapter->registered, false);
}

#if HAS_SUB_DEVICES
/* Only `planes_of` may add one, and it holds adapters_lock. */
static struct adapter *next_sub_device;

static struct ib_device *add_sub_device(struct ib_device *parent, enum rdma_nl_dev_type type,
					const char *name)
{
	int error = next_sub_device ? register_adapter(next_sub_device) : -EOPNOTSUPP;

	return error ? ERR_PTR(error) : &next_sub_device->ib;
}
#endif

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
#if HAS_SUB_DEVICES
	.add_sub_dev = add_sub_device,
	.del_sub_dev = unregister_adapter,
#endif
	.query_device = query_device,
	.get_dev_fw_str = get_firmware,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.get_hw_stats = get_hw_stats,
	.modify_hw_stat = switch_optional,
};

static int register_adapter(struct adapter *adapter)
{
	int error;

	if (adapter->registered)
		return -EEXIST;
	ib_set_device_ops(&adapter->ib, &device_ops);
	if (adapter->ports[0].hw.count)
		adapter->ib.ops.alloc_hw_device_stats = alloc_device_stats;
	if (adapter->last_port && adapter->ports[1].hw.count)
		adapter->ib.ops.alloc_hw_port_stats = alloc_port_stats;
	if (adapter->pma_width)
		adapter->ib.ops.process_mad = process_mad;
	if (adapter->mode != PLAIN)
		adapter->ib.ops.get_netdev = get_netdev;
	if (adapter->function) {
		adapter->ib.dev.parent = &adapter->function->dev;
		adapter->ib.ops.device_group = &card_group;
	}
	error = ib_register_device(&adapter->ib, adapter->name, NULL);
	WRITE_ONCE(adapter->registered, !error);
	return error;
}

/* A function */

static ssize_t numa_node_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "0\n");
}
static DEVICE_ATTR_RO(numa_node);

static struct attribute *function_attrs[] = { &dev_attr_numa_node.attr, NULL };
ATTRIBUTE_GROUPS(function);

static ssize_t show_temperature(struct kobject *hwmon, struct kobj_attribute *attr, char *text)
{
	struct function *function = container_of(hwmon->parent->parent, struct function, dev.kobj);
	const char *name = attr->attr.name;

	if (strstr(name, "_label"))
		return sysfs_emit(text, "%s\n", strstr(name, "temp1") ? "asic" : "Module0");
	charge(function->adapter, PRICE_SENSOR);
	return sysfs_emit(text, "%d\n", strstr(name, "_crit") ? 105000 : 50000);
}

#define SENSOR_FILE(name) (&(struct kobj_attribute)__ATTR(name, 0444, show_temperature, NULL).attr)

static struct attribute *sensor_attrs[] = { SENSOR_FILE(temp1_input),
					    SENSOR_FILE(temp1_crit),
					    SENSOR_FILE(temp1_label),
					    SENSOR_FILE(temp2_input),
					    SENSOR_FILE(temp2_crit),
					    SENSOR_FILE(temp2_label),
					    NULL };
static const struct attribute_group sensor_group = { .attrs = sensor_attrs };

static void free_function(struct device *dev)
{
	kfree(container_of(dev, struct function, dev));
}

static void put_function(struct function *function)
{
	if (!function || --function->users)
		return;
	kobject_put(function->hwmon);
	kobject_put(function->hwmons);
	kobject_put(function->driver);
	device_unregister(&function->dev);
}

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
	charge_under_rtnl(netdev, set == ETH_SS_STATS ? PRICE_PFC_SETTING : 0);
	return set == ETH_SS_STATS ? (*netdev_port(netdev))->ethtool.count : -EOPNOTSUPP;
}

static void name_ethtool_stats(struct net_device *netdev, u32 set, u8 *names)
{
	const struct bank *bank = &(*netdev_port(netdev))->ethtool;

	charge_under_rtnl(netdev, PRICE_PFC_SETTING);
	for (int i = 0; i < bank->count; i++)
		ethtool_sprintf(&names, "%s", bank->names[i].name);
}

static void get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	struct port *port = *netdev_port(netdev);

	charge_under_rtnl(netdev, PRICE_ETHTOOL_GROUPS + PRICE_PFC_SETTING);
	device_command(port->adapter, ETHTOOL);
	read_counters(port->ethtool.counters, port->ethtool.count, values);
}

static int get_speed(struct net_device *netdev, struct ethtool_link_ksettings *settings)
{
	u32 mbps = READ_ONCE((*netdev_port(netdev))->mbps);

	charge_under_rtnl(netdev, PRICE_LINK_SETTINGS);
	settings->base.speed = netif_carrier_ok(netdev) ? mbps : SPEED_UNKNOWN;
	settings->base.duplex = netif_carrier_ok(netdev) ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	return mbps ? 0 : -EOPNOTSUPP;
}

static void get_pause_setting(struct net_device *netdev, struct ethtool_pauseparam *setting)
{
	charge_under_rtnl(netdev, PRICE_PAUSE);
}

static void get_pause_stats(struct net_device *netdev, struct ethtool_pause_stats *stats)
{
	const struct bank *bank = &(*netdev_port(netdev))->ethtool;
	const struct counter *sent = find_counter(bank, "tx_pause_ctrl_phy");
	const struct counter *received = find_counter(bank, "rx_pause_ctrl_phy");

	charge_under_rtnl(netdev, PRICE_PAUSE);
	if (sent && received) {
		read_counters(sent, 1, &stats->tx_pause_frames);
		read_counters(received, 1, &stats->rx_pause_frames);
	}
}

static int get_port_name(struct net_device *netdev, char *name, size_t size)
{
	return strscpy(name, (*netdev_port(netdev))->port_name, size) > 0 ? 0 : -EOPNOTSUPP;
}

/* mlx5 gives its GUID with the bytes reversed. */
static int get_switch_id(struct net_device *netdev, struct netdev_phys_item_id *id)
{
	const struct port *port = *netdev_port(netdev);
	__le64 guid = cpu_to_le64(be64_to_cpu(port->adapter->ib.node_guid));

	id->id_len = sizeof(guid);
	memcpy(id->id, &guid, sizeof(guid));
	return port->port_name[0] ? 0 : -EOPNOTSUPP;
}

static void unplug(struct port *port)
{
	struct net_device *netdev = port->netdev;

	if (!netdev)
		return;
	WRITE_ONCE(port->netdev, NULL);
	unregister_netdev(netdev);
	free_netdev(netdev);
}

static const struct net_device_ops netdev_ops = {
	.ndo_get_phys_port_name = get_port_name,
	.ndo_get_port_parent_id = get_switch_id,
	.ndo_start_xmit = drop_packet,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_change_carrier = change_carrier,
};

static const struct ethtool_ops ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_speed,
	.get_pauseparam = get_pause_setting,
	.get_pause_stats = get_pause_stats,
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

static struct adapter *find_adapter(const char *name)
{
	struct adapter *adapter;

	list_for_each_entry(adapter, &adapters,
			    link) if (!strcmp(adapter->name, name)) return adapter;
	return NULL;
}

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
	adapter->ib.node_guid = cpu_to_be64(FIRST_GUID + ++guid);
	snprintf(adapter->ib.node_desc, IB_DEVICE_NODE_DESC_MAX, "%.30s %.30s", utsname()->nodename,
		 name);
	adapter->last_port = ports;
	adapter->ports = kvcalloc(ports + 1, sizeof(*adapter->ports), GFP_KERNEL);
	if (!adapter->ports) {
		ib_dealloc_device(&adapter->ib);
		return -ENOMEM;
	}
	for (struct port *port = adapter->ports; port <= &adapter->ports[ports]; port++) {
		port->adapter = adapter;
		port->layer = IB_LINK_LAYER_INFINIBAND;
		port->attr = (struct ib_port_attr){
			.state = IB_PORT_ACTIVE,
			.phys_state = IB_PORT_PHYS_STATE_LINK_UP,
			.active_width = IB_WIDTH_4X,
			.active_speed = IB_SPEED_EDR,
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
	return register_adapter(r->adapter);
}

static int do_planes_of(struct request *r)
{
	struct adapter *adapter = r->adapter, *parent = find_adapter(r->words[0]);
	int error;

	if (!parent || !parent->registered || !parent->function || adapter->function)
		return -EINVAL;
	adapter->function = parent->function;
	adapter->function->users++;
	adapter->ib.node_guid = parent->ib.node_guid;
	for (u32 number = 1; number <= adapter->last_port; number++)
		adapter->ports[number].attr.lid = parent->ports[parent->last_port].attr.lid;
#if HAS_SUB_DEVICES
	next_sub_device = adapter;
	error = ib_add_sub_device(&parent->ib, RDMA_DEVICE_TYPE_SMI, adapter->name);
	next_sub_device = NULL;
#else
	error = register_adapter(adapter);
#endif
	return error;
}

static int do_remove(struct request *r)
{
	struct adapter *adapter = r->adapter;

#if HAS_SUB_DEVICES
	if (adapter->registered && adapter->ib.parent && ib_device_try_get(&adapter->ib))
		ib_del_sub_device_and_put(&adapter->ib);
#endif
	unregister_adapter(&adapter->ib);
	for (u32 number = 0; number <= adapter->last_port; number++) {
		struct port *port = &adapter->ports[number];

		unplug(port);
		free_bank(&port->hw);
		free_bank(&port->pma);
		free_bank(&port->ethtool);
	}
	put_function(adapter->function);
	kvfree(adapter->ports);
	list_del(&adapter->link);
	ib_dealloc_device(&adapter->ib);
	return 0;
}

static int do_function(struct request *r)
{
	struct function *function;
	int error;

	if (r->adapter->function || r->adapter->registered)
		return -EEXIST;
	function = kzalloc(sizeof(*function), GFP_KERNEL | __GFP_NOFAIL);
	function->dev.parent = functions;
	function->dev.groups = function_groups;
	function->dev.release = free_function;
	dev_set_name(&function->dev, "%s", r->words[0]);
	error = device_register(&function->dev);
	if (error) {
		put_device(&function->dev);
		return error;
	}
	function->users = 1;
	r->adapter->function = function;
	function->driver = kobject_create_and_add(r->words[1], &function->dev.kobj);
	return sysfs_create_link(&function->dev.kobj, function->driver, "driver");
}

static int do_sensors(struct request *r)
{
	struct function *function = r->adapter->function;

	if (!function || function->hwmon)
		return -EINVAL;
	function->adapter = r->adapter;
	function->hwmons = kobject_create_and_add("hwmon", &function->dev.kobj);
	function->hwmon = kobject_create_and_add("hwmon0", function->hwmons);
	return sysfs_create_group(function->hwmon, &sensor_group);
}

static int do_physfn(struct request *r)
{
	const struct adapter *other = find_adapter(r->words[0]);

	if (!other || !other->function || !r->adapter->function)
		return -ENODEV;
	return sysfs_create_link(&r->adapter->function->dev.kobj, &other->function->dev.kobj,
				 "physfn");
}

static int do_mode(struct request *r)
{
	int mode = match_string(mode_names, MODES, r->words[0]);

	if (mode < 0 || r->adapter->registered || !r->adapter->last_port)
		return -EINVAL;
	r->adapter->mode = mode;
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
	return set_counter(r, pma_of(r->port), false, 0);
}

static int do_ethtool(struct request *r)
{
	if (!find_counter(&r->port->ethtool, r->words[0])) {
		rtnl_lock();
		add_counter(&r->port->ethtool, r->words[0], 0);
		rtnl_unlock();
	}
	return set_counter(r, &r->port->ethtool, false, 0);
}

/* Without a new name, the counter goes. */
static int rename_ethtool(struct bank *bank, const char *old, const char *new)
{
	const struct counter *counter = find_counter(bank, old);
	int i;

	if (!counter)
		return -ENOENT;
	i = counter - bank->counters;
	rtnl_lock();
	kfree(bank->names[i].name);
	bank->names[i].name = kstrdup(new, GFP_KERNEL | __GFP_NOFAIL);
	for (bank->count -= !new; !new &&i < bank->count; i++) {
		bank->names[i] = bank->names[i + 1];
		bank->counters[i] = bank->counters[i + 1];
	}
	rtnl_unlock();
	return 0;
}

static int do_rename(struct request *r)
{
	return rename_ethtool(&r->port->ethtool, r->words[0], r->words[1]);
}

static int do_forget(struct request *r)
{
	return rename_ethtool(&r->port->ethtool, r->words[0], NULL);
}

static int set_pace(struct request *r, bool burst)
{
	const char *name = r->words[0];
	struct counter *c = find_counter(&r->port->hw, name) ?: find_counter(pma_of(r->port), name);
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

static int do_caps(struct request *r)
{
	r->port->attr.port_cap_flags = r->numbers[0];
	return 0;
}

static int do_mbps(struct request *r)
{
	WRITE_ONCE(r->port->mbps, r->numbers[0]);
	return 0;
}

static int do_port_name(struct request *r)
{
	return strscpy(r->port->port_name, r->words[0], IFNAMSIZ) < 0 ? -EINVAL : 0;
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
	if (r->adapter->function)
		SET_NETDEV_DEV(netdev, &r->adapter->function->dev);
	eth_hw_addr_random(netdev);
	error = register_netdev(netdev);
	if (error)
		free_netdev(netdev);
	else
		WRITE_ONCE(r->port->netdev, netdev);
	return error;
}

static int do_unplug(struct request *r)
{
	/* The core would keep its hold on an attached netdev. */
	if (r->adapter->mode == PLAIN)
		return -EINVAL;
	unplug(r->port);
	return 0;
}

static int do_attach(struct request *r)
{
	struct net_device *netdev;
	int error;

	/* Only unregistering lets go of the netdev. */
	if (!r->adapter->registered || r->adapter->mode != PLAIN)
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
	{ "new", 0, 1, NULL },
	{ "register", 0, 0, do_register },
	{ "remove", 0, 0, do_remove },
	{ "pma_width", 0, 1, do_pma_width },
	{ "delay", 0, 1, do_delay },
	{ "hang", 1, 0, do_hang },
	{ "fail", 1, 0, do_fail },
	{ "optional", 1, 1, do_optional },
	{ "hw", 1, 1, do_hw },
	{ "ethtool", 1, 1, do_ethtool },
	{ "pma", 1, 1, do_pma },
	{ "rate", 1, 1, do_rate },
	{ "burst", 1, 4, do_burst },
	{ "state", 0, 2, do_state },
	{ "speed", 0, 2, do_speed },
	{ "layer", 0, 1, do_layer },
	{ "netdev", 1, 0, do_netdev },
	{ "attach", 1, 0, do_attach },
	{ "unplug", 0, 0, do_unplug },
	{ "mbps", 0, 1, do_mbps },
	{ "port_name", 1, 0, do_port_name },
	{ "caps", 0, 1, do_caps },
	{ "rename", 2, 0, do_rename },
	{ "forget", 1, 0, do_forget },
	{ "function", 2, 0, do_function },
	{ "sensors", 0, 0, do_sensors },
	{ "physfn", 1, 0, do_physfn },
	{ "mode", 1, 0, do_mode },
	{ "planes_of", 1, 0, do_planes_of },
};

static int run_verb(const struct verb *verb, char *target, char **words, int count)
{
	struct request r = { .words = words };
	const char *name = strsep(&target, ":"), *first = strsep(&target, "-");
	u32 last = 0;
	int error;

	if (count < verb->names + verb->numbers)
		return -EINVAL;
	for (int i = 0; i < verb->numbers; i++)
		if (kstrtou64(words[verb->names + i], 0, &r.numbers[i]))
			return -EINVAL;
	if (first &&
	    (kstrtou32(first, 10, &r.port_number) || kstrtou32(target ?: first, 10, &last)))
		return -EINVAL;

	r.adapter = find_adapter(name);
	if (!verb->run)
		return r.adapter ? -EEXIST : new_adapter(name, r.numbers[0]);
	if (!r.adapter || last > r.adapter->last_port || r.port_number > last)
		return -ENODEV;
	do {
		r.port = &r.adapter->ports[r.port_number];
		error = verb->run(&r);
	} while (!error && r.adapter == find_adapter(name) && r.port_number++ < last);
	return error;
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

static int show_firmware(struct seq_file *file, void *unused)
{
	struct adapter *adapter;

	mutex_lock(&adapters_lock);
	list_for_each_entry(adapter, &adapters, link)
	{
		seq_printf(file, "%s firmware=%d rtnl=%d\n", adapter->name,
			   atomic_read(&adapter->firmware), atomic_read(&adapter->under_rtnl));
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
	functions = root_device_register("standin");
	if (IS_ERR(functions))
		return PTR_ERR(functions);
	if (!proc_create_single("standin-firmware", 0444, NULL, show_firmware))
		return -ENOMEM;
	return proc_create("standin", 0644, NULL, &control_ops) ? 0 : -ENOMEM;
}
module_init(standin_init);

MODULE_DESCRIPTION("Stand-in RDMA adapters for tests");
MODULE_LICENSE("Dual MIT/GPL");
