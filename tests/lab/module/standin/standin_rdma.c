// SPDX-License-Identifier: MIT
/* The hooks that the RDMA core calls. */
#include <linux/ctype.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_pma.h>

/* The bonding driver has a struct port of its own. */
#define port bonding_port
#include <net/bonding.h>
#undef port

#include "standin.h"

#define LINK_LOCAL_PREFIX 0xfe80000000000000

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

static struct port *port_of(struct ib_device *ib, u32 number)
{
	return &container_of(ib, struct adapter, ib)->ports[number];
}

struct bank *pma_of(struct port *port)
{
	return port->adapter->mode == SWITCHDEV ? &port->adapter->ports[1].pma : &port->pma;
}

void charge(struct adapter *adapter, int commands)
{
	atomic_add(commands, &adapter->firmware);
}

/* What a firmware command would do to its caller. */
int device_command(struct adapter *adapter, enum kind kind)
{
	unsigned long delay_us = READ_ONCE(adapter->delay_ms) * USEC_PER_MSEC;

	/* A bond's second function has a netdev, but no RDMA device. */
	if (!READ_ONCE(adapter->registered) && kind < ETHTOOL)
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

void set_hanging(struct adapter *adapter, unsigned long kinds)
{
	WRITE_ONCE(adapter->hanging, kinds);
	wake_up_all(&released);
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	attr->sys_image_guid = ib->node_guid;
	return 0;
}

static void get_firmware(struct ib_device *ib, char *text)
{
	strscpy(text, port_of(ib, 0)->adapter->firmware_version, IB_FW_VERSION_NAME_MAX);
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

static int count_pkeys(const struct adapter *adapter)
{
	if (adapter->is_infiniband)
		return INFINIBAND_PKEYS;
	return adapter->mode == ROCE || adapter->mode == LAG;
}

static int query_pkey(struct ib_device *ib, u32 number, u16 index, u16 *pkey)
{
	struct port *port = port_of(ib, number);

	charge(port->adapter, PRICE_PKEY);
	*pkey = READ_ONCE(port->pkeys[index]);
	return device_command(port->adapter, PKEY);
}

/* The core asks only at registration, and never a RoCE port. */
static int query_gid(struct ib_device *ib, u32 number, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(LINK_LOCAL_PREFIX);
	gid->global.interface_id = cpu_to_be64(be64_to_cpu(ib->node_guid) + number - 1);
	return 0;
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
	attr->pkey_tbl_len = count_pkeys(port->adapter);
	/* bnxt_re has the speed from ib_get_eth_speed(). */
	if (is_bnxt(port->adapter)) {
		struct ib_port_attr unused;

		ib_get_eth_speed(ib, number, &unused.active_speed, &unused.active_width);
	}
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

	out->core_cap_flags =
		adapter->is_infiniband ? RDMA_CORE_CAP_PROT_IB : protocols[adapter->mode];
	out->pkey_tbl_len = count_pkeys(adapter);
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

void add_pma_counters(struct port *port)
{
	for (int i = 0; i < ARRAY_SIZE(pma_fields); i++)
		add_counter(&port->pma, pma_fields[i].name, 0);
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

void unregister_adapter(struct ib_device *ib)
{
	struct adapter *adapter = container_of(ib, struct adapter, ib);

	/* Removal waits for the commands in flight. */
	WRITE_ONCE(adapter->delay_ms, 0);
	set_hanging(adapter, 0);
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
	.query_pkey = query_pkey,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.get_hw_stats = get_hw_stats,
	.modify_hw_stat = switch_optional,
};

int register_adapter(struct adapter *adapter)
{
	int error;

	if (adapter->registered)
		return -EEXIST;
	ib_set_device_ops(&adapter->ib, &device_ops);
	if (adapter->ports[0].hw.count)
		adapter->ib.ops.alloc_hw_device_stats = alloc_device_stats;
	if (adapter->last_port && adapter->ports[1].hw.count)
		adapter->ib.ops.alloc_hw_port_stats = alloc_port_stats;
	if (adapter->is_infiniband)
		adapter->ib.ops.query_gid = query_gid;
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

int register_sub_device(struct adapter *adapter, struct adapter *parent)
{
	int error;

#if HAS_SUB_DEVICES
	next_sub_device = adapter;
	error = ib_add_sub_device(&parent->ib, RDMA_DEVICE_TYPE_SMI, adapter->name);
	next_sub_device = NULL;
#else
	error = register_adapter(adapter);
#endif
	return error;
}
