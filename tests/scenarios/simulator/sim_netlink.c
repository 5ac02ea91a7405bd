/* The netlink families for RDMA, devlink and ethtool, answered from the simulated files. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/devlink.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <rdma/rdma_netlink.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

#define DEVLINK_FAMILY 21
#define ETHTOOL_FAMILY 22
/* Newer than Debian 12's headers. */
#define A_LINKSTATE_EXT_DOWN_CNT 7
#define REPLY_BYTES 32768

/* The kernel has queued the whole reply by the time that a request returns. */
struct mnl_socket {
	int protocol;
	const struct nlmsghdr *request;
	struct nlmsghdr *last; /* the reply's last message, or NULL */
	alignas(struct nlmsghdr) char reply[REPLY_BYTES];
};

static struct node *find_numbered(struct node *from, const char *dir, uint32_t number)
{
	char path[64];

	snprintf(path, sizeof(path), "%s/%u", dir, number);
	return node_find(from, path);
}

static struct nlmsghdr *add_message(struct mnl_socket *socket, uint16_t type)
{
	socket->last = mnl_nlmsg_put_header(socket->last ? mnl_nlmsg_get_payload_tail(socket->last)
							 : socket->reply);
	socket->last->nlmsg_type = type;
	socket->last->nlmsg_seq = socket->request->nlmsg_seq;
	return socket->last;
}

static const struct nlattr *request_attr(const struct mnl_socket *socket, uint16_t type)
{
	const struct nlattr *attr;

	for (attr = mnl_nlmsg_get_payload_offset(
		     socket->request, socket->protocol == NETLINK_GENERIC ? GENL_HDRLEN : 0);
	     (const void *)attr < mnl_nlmsg_get_payload_tail(socket->request);
	     attr = mnl_attr_next(attr))
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

static int list_devices(struct mnl_socket *socket)
{
	struct node *all = node_find(NULL, "/kernel/rdma");

	for (size_t i = 0; i < all->child_count; i++) {
		struct node *device = node_find(all, all->children[i]->name);
		struct nlmsghdr *reply = add_message(socket, socket->request->nlmsg_type);

		mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_DEV_INDEX,
				 (uint32_t)strtoul(all->children[i]->name, NULL, 10));
		mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_DEV_NAME, device->name);
		mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_PORT_INDEX,
				 (uint32_t)node_find(device, "ports")->child_count);
	}
	return 0;
}

static int get_port(struct mnl_socket *socket, struct node *port)
{
	struct node *netdevs = node_find(port, "../../device/net");
	bool is_ethernet = strcmp(node_find(port, "link_layer")->text, "Ethernet") == 0;
	uint64_t state, phys_state, lid;
	int err = node_read_number(port, "state", &state);

	if (err || (err = node_read_number(port, "phys_state", &phys_state)))
		return err;

	struct nlmsghdr *reply = add_message(socket, socket->request->nlmsg_type);

	mnl_attr_put_u8(reply, RDMA_NLDEV_ATTR_PORT_STATE, (uint8_t)state);
	mnl_attr_put_u8(reply, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, (uint8_t)phys_state);
	if (!is_ethernet && !node_read_number(port, "lid", &lid))
		mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_LID, (uint32_t)lid);
	if (!is_ethernet && !node_read_number(port, "sm_lid", &lid))
		mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_SM_LID, (uint32_t)lid);
	if (is_ethernet && netdevs && netdevs->child_count)
		mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_NDEV_NAME, netdevs->children[0]->name);
	return 0;
}

static int get_counters(struct mnl_socket *socket, struct node *port, bool has_values)
{
	struct node *counters = node_find(port, "hw_counters");

	if (!counters)
		return -EINVAL;

	struct nlmsghdr *reply = add_message(socket, socket->request->nlmsg_type);
	struct nlattr *table = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);

	for (size_t i = 0; i < counters->child_count; i++) {
		struct nlattr *entry =
			mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
		uint64_t value;

		if (has_values && node_read_number(counters->children[i], "", &value))
			return -EINVAL;
		mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
				  counters->children[i]->name);
		if (has_values)
			mnl_attr_put_u64(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value);
		mnl_attr_nest_end(reply, entry);
	}
	mnl_attr_nest_end(reply, table);
	return 0;
}

static int answer_rdma(struct mnl_socket *socket)
{
	unsigned command = RDMA_NL_GET_OP(socket->request->nlmsg_type);
	const struct nlattr *index = request_attr(socket, RDMA_NLDEV_ATTR_DEV_INDEX);
	const struct nlattr *number = request_attr(socket, RDMA_NLDEV_ATTR_PORT_INDEX);
	struct node *device =
		index ? find_numbered(NULL, "/kernel/rdma", mnl_attr_get_u32(index)) : NULL;
	struct node *port =
		device && number ? find_numbered(device, "ports", mnl_attr_get_u32(number)) : NULL;

	if (command == RDMA_NLDEV_CMD_GET)
		return list_devices(socket);
	/* No program has opened the device, so it has no resources. */
	if (device && !number) {
		add_message(socket, socket->request->nlmsg_type);
		return 0;
	}
	if (port && command == RDMA_NLDEV_CMD_PORT_GET)
		return get_port(socket, port);
	return port ? get_counters(socket, port, command == RDMA_NLDEV_CMD_STAT_GET) : -EINVAL;
}

static struct nlmsghdr *add_generic_message(struct mnl_socket *socket)
{
	struct nlmsghdr *reply = add_message(socket, socket->request->nlmsg_type);

	memcpy(mnl_nlmsg_put_extra_header(reply, GENL_HDRLEN),
	       mnl_nlmsg_get_payload(socket->request), GENL_HDRLEN);
	return reply;
}

static int get_reporters(struct mnl_socket *socket)
{
	const struct nlattr *address = request_attr(socket, DEVLINK_ATTR_DEV_NAME);
	const struct nlattr *name = request_attr(socket, DEVLINK_ATTR_HEALTH_REPORTER_NAME);
	struct node *all =
		address ? node_find_in("/kernel/devlink", mnl_attr_get_str(address)) : NULL;

	if (!all)
		return -ENODEV;
	for (size_t i = 0; i < all->child_count; i++) {
		uint64_t errors;

		if (name && strcmp(mnl_attr_get_str(name), all->children[i]->name) != 0)
			continue;

		int err = node_read_number(all->children[i], "", &errors);

		if (err)
			return err;

		struct nlmsghdr *reply = add_generic_message(socket);

		mnl_attr_put_strz(reply, DEVLINK_ATTR_BUS_NAME, "pci");
		mnl_attr_put_strz(reply, DEVLINK_ATTR_DEV_NAME, all->name);

		struct nlattr *reporter = mnl_attr_nest_start(reply, DEVLINK_ATTR_HEALTH_REPORTER);

		mnl_attr_put_strz(reply, DEVLINK_ATTR_HEALTH_REPORTER_NAME, all->children[i]->name);
		mnl_attr_put_u8(reply, DEVLINK_ATTR_HEALTH_REPORTER_STATE, 0);
		mnl_attr_put_u64(reply, DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT, errors);
		mnl_attr_put_u64(reply, DEVLINK_ATTR_HEALTH_REPORTER_RECOVER_COUNT, errors);
		mnl_attr_nest_end(reply, reporter);
	}
	return socket->last ? 0 : -EINVAL;
}

/* The counts that ethtool's small requests give, and the statistics that hold them. */
static const struct {
	uint8_t command;
	uint16_t attribute;
	const char *statistic;
} link_counts[] = {
	{ ETHTOOL_MSG_LINKSTATE_GET, A_LINKSTATE_EXT_DOWN_CNT, "link_down_events_phy" },
	{ ETHTOOL_MSG_LINKSTATE_GET, A_LINKSTATE_EXT_DOWN_CNT, "link_down_events" },
	{ ETHTOOL_MSG_PAUSE_GET, ETHTOOL_A_PAUSE_STAT_TX_FRAMES, "tx_pause_ctrl_phy" },
	{ ETHTOOL_MSG_PAUSE_GET, ETHTOOL_A_PAUSE_STAT_RX_FRAMES, "rx_pause_ctrl_phy" },
	{ ETHTOOL_MSG_PAUSE_GET, ETHTOOL_A_PAUSE_STAT_TX_FRAMES, "tx_pause_frames" },
	{ ETHTOOL_MSG_PAUSE_GET, ETHTOOL_A_PAUSE_STAT_RX_FRAMES, "rx_pause_frames" },
	{ ETHTOOL_MSG_FEC_GET, ETHTOOL_A_FEC_STAT_CORR_BITS, "rx_corrected_bits_phy" },
	{ ETHTOOL_MSG_FEC_GET, ETHTOOL_A_FEC_STAT_CORR_BITS, "rx_corrected_bits" },
	{ ETHTOOL_MSG_FEC_GET, ETHTOOL_A_FEC_STAT_UNCORR, "rx_fec_uncorrectable_blocks" },
};

/* As in mlx5, a count whose command fails is left out, but for the link downs, which read 0. */
static int get_link_counts(struct mnl_socket *socket)
{
	const struct genlmsghdr *request = mnl_nlmsg_get_payload(socket->request);
	const struct nlattr *header = request_attr(socket, ETHTOOL_A_LINKSTATE_HEADER);
	const char *netdev = mnl_attr_get_str(mnl_attr_get_payload(header));
	bool is_link_state = request->cmd == ETHTOOL_MSG_LINKSTATE_GET;

	take_rtnl();
	if (!node_find_in("/sys/class/net", netdev))
		return -ENODEV;

	struct node *statistics = node_find_in("/kernel/ethtool", netdev);
	struct nlmsghdr *reply = add_generic_message(socket);
	struct nlattr *nest =
		is_link_state ? NULL : mnl_attr_nest_start(reply, ETHTOOL_A_PAUSE_STATS);

	for (size_t i = 0; statistics && i < MNL_ARRAY_SIZE(link_counts); i++) {
		uint64_t count;

		if (link_counts[i].command != request->cmd)
			continue;

		int err = node_read_number(statistics, link_counts[i].statistic, &count);

		if (is_link_state && err != -ENOENT && err != -EOPNOTSUPP)
			mnl_attr_put_u32(reply, link_counts[i].attribute, (uint32_t)count);
		else if (!err)
			mnl_attr_put_u64(reply, link_counts[i].attribute, count);
	}
	if (nest)
		mnl_attr_nest_end(reply, nest);
	return 0;
}

static int answer_generic(struct mnl_socket *socket)
{
	if (socket->request->nlmsg_type == DEVLINK_FAMILY)
		return get_reporters(socket);
	if (socket->request->nlmsg_type == ETHTOOL_FAMILY)
		return get_link_counts(socket);

	const char *name = mnl_attr_get_str(request_attr(socket, CTRL_ATTR_FAMILY_NAME));
	uint16_t family = strcmp(name, DEVLINK_GENL_NAME) == 0	 ? DEVLINK_FAMILY
			  : strcmp(name, ETHTOOL_GENL_NAME) == 0 ? ETHTOOL_FAMILY
								 : 0;

	mnl_attr_put_u16(add_generic_message(socket), CTRL_ATTR_FAMILY_ID, family);
	return family ? 0 : -ENOENT;
}

struct mnl_socket *mnl_socket_open2(int protocol, int flags)
{
	(void)flags;
	if (protocol == NETLINK_RDMA && !node_find(NULL, "/kernel/rdma")) {
		errno = EPROTONOSUPPORT;
		return NULL;
	}

	struct mnl_socket *socket = malloc(sizeof(*socket));

	if (socket) {
		socket->protocol = protocol;
		socket->last = NULL;
	}
	return socket;
}

int mnl_socket_close(struct mnl_socket *socket)
{
	free(socket);
	return 0;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *sender, const void *request, size_t size)
{
	struct mnl_socket *socket = (struct mnl_socket *)sender;
	int err = -EOPNOTSUPP;

	socket->request = request;
	socket->last = NULL;
	if (socket->protocol == NETLINK_RDMA)
		err = answer_rdma(socket);
	else if (socket->protocol == NETLINK_GENERIC)
		err = answer_generic(socket);
	else
		take_rtnl();
	if (err)
		socket->last = NULL;
	if (err || socket->request->nlmsg_flags & NLM_F_DUMP)
		*(int *)mnl_nlmsg_put_extra_header(
			add_message(socket, err ? NLMSG_ERROR : NLMSG_DONE),
			sizeof(struct nlmsgerr)) = err;
	return (ssize_t)size;
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *socket, void *bytes, size_t room)
{
	size_t size =
		socket->last
			? (size_t)((char *)mnl_nlmsg_get_payload_tail(socket->last) - socket->reply)
			: 0;

	if (!size || size > room)
		die("the core asked for a reply that it cannot get", "");
	memcpy(bytes, socket->reply, size);
	((struct mnl_socket *)socket)->last = NULL;
	return (ssize_t)size;
}
