#include "job/link.h"

#include <stdio.h>

#include "base/text.h"
#include "job/adapter.h"
#include "source/sysfs.h"
#include "tables/states.h"

/* On InfiniBand the netdev is a mere label, not worth a search on every poll. */
#define POLLS_BETWEEN_LABEL_SEARCHES 64

bool link_is_ethernet(const struct link *link)
{
	return strcmp(link->layer, "Ethernet") == 0;
}

bool link_is_up(const struct link *link)
{
	return link->state == PORT_STATE_ACTIVE || link->state == PORT_STATE_ACTIVE_DEFER;
}

void link_close(struct link *link)
{
	kept_close(&link->state_file);
	kept_close(&link->phys_state_file);
	kept_close(&link->rate_file);
}

static int read_line(struct adapter *adapter, const struct port *port, const char *name,
		     struct kept_file *file, char *text, size_t size)
{
	int length = adapter_read(adapter, port, ".", name, file, text, size);

	text[strcspn(text, "\r\n")] = '\0';
	return length < 0 ? length : 0;
}

static bool ask_netlink(struct adapter *adapter, struct port *port)
{
	struct link *link = &port->link;
	struct nldev_port answer;

	if (!adapter->socket ||
	    nldev_get_port(adapter->socket, adapter->id.index, port->number, &answer))
		return false;
	link->has_state = link->has_phys_state = true;
	link->state = answer.state;
	link->phys_state = answer.phys_state;
	link->has_lid = answer.has_lid;
	link->lid = answer.lid;
	if (answer.netdev[0] || link->netdev_is_ours)
		memcpy(link->netdev, answer.netdev, sizeof(link->netdev));
	link->netdev_is_ours = answer.netdev[0];
	return true;
}

static void read_state_files(struct adapter *adapter, struct port *port)
{
	struct link *link = &port->link;
	char text[64];

	link->state_error =
		read_line(adapter, port, "state", &link->state_file, text, sizeof(text));
	link->has_state = sysfs_parse_state(text, &link->state);
	if (!link->has_state && !link->state_error)
		link->state_error = -EBADMSG;
	if (adapter->env->config.wanted[PORT_PHYS_STATE]) {
		read_line(adapter, port, "phys_state", &link->phys_state_file, text, sizeof(text));
		link->has_phys_state = sysfs_parse_state(text, &link->phys_state);
	}
	if (strcmp(link->layer, "InfiniBand") == 0) {
		read_line(adapter, port, "lid", NULL, text, sizeof(text));
		link->has_lid = sysfs_parse_lid(text, &link->lid);
	}
}

struct netdev_search {
	struct adapter *adapter;
	struct port *port;
};

/* Among a PCI function's netdevs, dev_port counts the ports from 0. Children have longer names. */
static int try_netdev(void *context, const char *name)
{
	const struct netdev_search *search = context;
	char *found = search->port->link.netdev;
	char path[DEVICE_NAME_SIZE + 16], text[NUMBER_SIZE];
	uint64_t dev_port = 0;

	snprintf(path, sizeof(path), "device/net/%s", name);

	int length =
		adapter_read(search->adapter, NULL, path, "dev_port", NULL, text, sizeof(text));

	text_to_u64(text, &dev_port);
	if (dev_port + 1 == search->port->number && strlen(name) < NETDEV_NAME_SIZE &&
	    (!*found || strlen(name) < strlen(found)))
		text_copy(found, NETDEV_NAME_SIZE, name);
	return is_shortage(length) ? length : 0;
}

static int find_netdev(struct adapter *adapter, struct port *port)
{
	char *netdev = port->link.netdev;
	int err = -ENOENT;

	netdev[0] = '\0';
	if (link_is_ethernet(&port->link)) {
		/* RoCE names it with the default GID; the software drivers call it their parent. */
		err = read_line(adapter, port, "gid_attrs/ndevs/0", NULL, netdev, NETDEV_NAME_SIZE);
		if (err && !is_shortage(err))
			err = read_line(adapter, NULL, "parent", NULL, netdev, NETDEV_NAME_SIZE);
	}
	if (err && !is_shortage(err) && adapter_folder(adapter) >= 0)
		err = folder_list(adapter->folder, "device/net", try_netdev,
				  &(struct netdev_search){ adapter, port });
	return is_shortage(err) ? err : 0;
}

int link_read(struct adapter *adapter, struct port *port)
{
	const struct config *config = &adapter->env->config;
	struct link *link = &port->link;
	char text[64];

	if (!port->scanned && is_shortage(read_line(adapter, port, "link_layer", NULL, link->layer,
						    sizeof(link->layer))))
		return -ENOMEM;
	link->has_state = link->has_phys_state = link->has_lid = false;
	link->state_error = link->rate_error = 0;
	link->speed_bps = 0;

	bool needs_state = config_wants_any(config, PORT_STATE, PORT_RX_PERCENT);
	bool needs_netdev =
		link_is_ethernet(link) &&
		(config->wanted[LINK_DOWNS] || config_wants_any(config, TX_PAUSE, PAUSE_STORMS));

	if (!needs_state && !needs_netdev)
		return 0;
	if (!ask_netlink(adapter, port) && needs_state)
		read_state_files(adapter, port);

	/*
	 * A port that is down reads as 2.5 or 40 Gb/s. A tree without a state may still
	 * have a rate.
	 */
	if (config_wants_any(config, PORT_LINK_SPEED_BPS, PORT_RX_PERCENT) &&
	    (link->has_state ? link_is_up(link) : link->state_error == -ENOENT)) {
		link->rate_error =
			read_line(adapter, port, "rate", &link->rate_file, text, sizeof(text));
		sysfs_parse_rate(text, &link->speed_bps);
	}

	bool must_search =
		needs_netdev || !port->scanned || ++link->reads % POLLS_BETWEEN_LABEL_SEARCHES == 0;

	return must_search && !link->netdev_is_ours ? find_netdev(adapter, port) : 0;
}
