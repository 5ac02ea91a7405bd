// SPDX-License-Identifier: MIT
/* A port's netdev, and the hooks that ethtool calls. */
#include <linux/etherdevice.h>
#include <net/dcbnl.h>

#include "standin.h"

#define MAX_MTU 9978 /* mlx5's */

static struct port **netdev_port(struct net_device *netdev)
{
	return netdev_priv(netdev);
}

/* bnxt answers from memory. */
static void charge_under_rtnl(struct net_device *netdev, int commands)
{
	struct adapter *adapter = (*netdev_port(netdev))->adapter;

	if (is_bnxt(adapter))
		return;
	charge(adapter, commands);
	atomic_add(commands, &adapter->under_rtnl);
}

/* Returns whether the firmware answered. */
static bool ask_firmware(struct net_device *netdev, enum kind kind, int commands)
{
	struct adapter *adapter = (*netdev_port(netdev))->adapter;

	charge_under_rtnl(netdev, commands);
	return !device_command(adapter, kind) || is_bnxt(adapter);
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

/*
 * A standard statistic is the same register as one of the driver's own: mlx5's name comes first,
 * then bnxt's. On a port that has none of the names, the statistic stays unset.
 */
static void copy_first(struct net_device *netdev, u64 *statistic, const char *const *names)
{
	const struct port *port = *netdev_port(netdev);
	const struct counter *counter = NULL;

	for (; *names && !counter; names++)
		counter = find_counter(&port->ethtool, *names) ?: find_counter(&port->fec, *names);
	if (counter)
		read_counters(counter, 1, statistic);
}

#define COPY(statistic, ...)                                                                       \
	copy_first(netdev, &stats->statistic, (const char *[]){ __VA_ARGS__, NULL })

static void get_pause_stats(struct net_device *netdev, struct ethtool_pause_stats *stats)
{
	if (!ask_firmware(netdev, PAUSE, PRICE_PAUSE))
		return;
	COPY(tx_pause_frames, "tx_pause_ctrl_phy", "tx_pause_frames");
	COPY(rx_pause_frames, "rx_pause_ctrl_phy", "rx_pause_frames");
}

static int get_fec_mode(struct net_device *netdev, struct ethtool_fecparam *mode)
{
	mode->fec = ETHTOOL_FEC_AUTO;
	mode->active_fec = ETHTOOL_FEC_RS;
	return ask_firmware(netdev, FEC, PRICE_FEC_MODE) ? 0 : -EIO;
}

static void get_fec_stats(struct net_device *netdev, struct ethtool_fec_stats *stats)
{
	charge_under_rtnl(netdev, PRICE_FEC_STATS);
	COPY(corrected_bits.total, "rx_corrected_bits_phy", "rx_corrected_bits");
	COPY(corrected_blocks.total, "corrected_blocks", "rx_fec_corrected_blocks");
	COPY(uncorrectable_blocks.total, "uncorrectable_blocks", "rx_fec_uncorrectable_blocks");
}

static int get_down_reason(struct net_device *netdev, struct ethtool_link_ext_state_info *reason)
{
	const struct port *port = *netdev_port(netdev);

	if (is_bnxt(port->adapter) || netif_carrier_ok(netdev) ||
	    !ask_firmware(netdev, LINK_STATE, PRICE_DOWN_REASON) || !port->has_down_reason)
		return -ENODATA;
	*reason = port->down_reason;
	return 0;
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
/* mlx5 does not look whether its command failed, and so gives the 0 of its empty buffer. */
static void get_link_downs(struct net_device *netdev, struct ethtool_link_ext_stats *stats)
{
	if (ask_firmware(netdev, LINK_STATE, PRICE_LINK_DOWNS))
		COPY(link_down_events, "link_down_events_phy", "link_down_events",
		     "link_down_count");
	else
		stats->link_down_events = 0;
}
#endif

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

static const struct net_device_ops netdev_ops = {
	.ndo_get_phys_port_name = get_port_name,
	.ndo_get_port_parent_id = get_switch_id,
	.ndo_start_xmit = drop_packet,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_change_carrier = change_carrier,
};

/* Without this, the kernel refuses to tell the driver unless the function has one bound. */
static void name_driver(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
}

static int get_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
	pfc->pfc_en = READ_ONCE((*netdev_port(netdev))->pfc_mask);
	return 0;
}

static const struct dcbnl_rtnl_ops dcb_ops = { .ieee_getpfc = get_pfc };

static const struct ethtool_ops ethtool_ops = {
	.get_drvinfo = name_driver,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_speed,
	.get_pauseparam = get_pause_setting,
	.get_pause_stats = get_pause_stats,
	.get_fecparam = get_fec_mode,
	.get_fec_stats = get_fec_stats,
	.get_link_ext_state = get_down_reason,
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
	.get_link_ext_stats = get_link_downs,
#endif
	.get_sset_count = count_ethtool_stats,
	.get_strings = name_ethtool_stats,
	.get_ethtool_stats = get_ethtool_stats,
};

/* Like ice in Linux 6.12. */
static const struct ethtool_ops few_ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_speed,
	.get_pauseparam = get_pause_setting,
	.get_fecparam = get_fec_mode,
	.get_fec_stats = get_fec_stats,
	.get_sset_count = count_ethtool_stats,
	.get_strings = name_ethtool_stats,
	.get_ethtool_stats = get_ethtool_stats,
};

int plug(struct port *port, const char *name)
{
	struct net_device *netdev;
	int error;

	if (port->netdev)
		return -EEXIST;
	netdev = alloc_netdev(sizeof(struct port *), name, NET_NAME_USER, ether_setup);
	if (!netdev)
		return -ENOMEM;
	*netdev_port(netdev) = port;
	netdev->netdev_ops = &netdev_ops;
	netdev->ethtool_ops = port->has_few_hooks ? &few_ethtool_ops : &ethtool_ops;
	if (is_bnxt(port->adapter))
		netdev->dcbnl_ops = &dcb_ops;
	if (port->adapter->function)
		SET_NETDEV_DEV(netdev, &port->adapter->function->dev);
	netdev->max_mtu = MAX_MTU;
	eth_hw_addr_random(netdev);
	error = register_netdev(netdev);
	if (error)
		free_netdev(netdev);
	else
		WRITE_ONCE(port->netdev, netdev);
	return error;
}

void unplug(struct port *port)
{
	struct net_device *netdev = port->netdev;

	if (!netdev)
		return;
	WRITE_ONCE(port->netdev, NULL);
	unregister_netdev(netdev);
	free_netdev(netdev);
}
