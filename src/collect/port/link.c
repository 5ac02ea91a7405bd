#include "collect/port/link.h"

#include <stdio.h>

#include "kernel/nldev.h"
#include "kernel/sysfs.h"
#include "tables/states.h"

/* On InfiniBand the netdev is a mere label, not worth a search on every poll. */
#define POLLS_BETWEEN_LABEL_SEARCHES 64

static bool ask_netlink(struct link *link, struct dev_reader *reader)
{
	struct nldev_port answer;

	if (!reader->socket ||
	    batch_check(reader->out,
			nldev_get_port(reader->socket, reader->device.index, link->port, &answer)))
		return false;
	link->state = answer.state;
	link->phys_state = answer.phys_state;
	link->lid = answer.has_lid ? answer.lid : LINK_UNKNOWN;
	if (answer.netdev[0] || link->netdev_is_ours)
		memcpy(link->netdev, answer.netdev, sizeof(link->netdev));
	link->netdev_is_ours = answer.netdev[0];
	return true;
}

static void read_state_files(struct link *link, struct dev_reader *reader)
{
	char text[64];

	link->state_error = dev_read(reader, link->port, ".", "state", NULL, text, sizeof(text));
	if (!sysfs_parse_state(text, &link->state) && !link->state_error)
		link->state_error = -EBADMSG;
	if (reader->env->config.wanted[PORT_PHYS_STATE]) {
		dev_read(reader, link->port, ".", "phys_state", NULL, text, sizeof(text));
		sysfs_parse_state(text, &link->phys_state);
	}
	if (strcmp(link->layer, "InfiniBand") == 0) {
		dev_read(reader, link->port, ".", "lid", NULL, text, sizeof(text));
		sysfs_parse_lid(text, &link->lid);
	}
}

struct netdev_search {
	struct dev_reader *reader;
	uint32_t port;
	char found[NETDEV_NAME_SIZE];
};

/* Among a PCI function's netdevs, dev_port counts the ports from 0. Children have longer names. */
static int try_netdev(void *context, const char *name)
{
	struct netdev_search *search = context;
	char path[DEVICE_NAME_SIZE + 16], text[NUMBER_SIZE];
	uint64_t dev_port = 0;

	snprintf(path, sizeof(path), "device/net/%s", name);
	dev_read(search->reader, WHOLE_DEVICE, path, "dev_port", NULL, text, sizeof(text));
	text_to_u64(text, &dev_port);
	if (dev_port + 1 == search->port && strlen(name) < NETDEV_NAME_SIZE &&
	    (!*search->found || strlen(name) < strlen(search->found)))
		text_copy(search->found, NETDEV_NAME_SIZE, name);
	return 0;
}

static void find_netdev(struct link *link, struct dev_reader *reader)
{
	struct netdev_search search = { reader, link->port, "" };

	/* RoCE names the netdev with the default GID; the software drivers call it their parent. */
	if (!link_is_ethernet(link) ||
	    (dev_read(reader, link->port, "gid_attrs/ndevs", "0", NULL, search.found,
		      NETDEV_NAME_SIZE) &&
	     dev_read(reader, WHOLE_DEVICE, ".", "parent", NULL, search.found, NETDEV_NAME_SIZE)))
		dev_list(reader, WHOLE_DEVICE, "device/net", try_netdev, &search);
	if (!reader->out->arena.failed)
		memcpy(link->netdev, search.found, NETDEV_NAME_SIZE);
}

void link_read(struct link_reader *self, struct dev_reader *reader, bool is_new)
{
	const struct config *config = &reader->env->config;
	struct link *link = &self->now;
	char text[64];

	if (is_new)
		dev_read(reader, link->port, ".", "link_layer", NULL, link->layer,
			 sizeof(link->layer));
	link->state = link->phys_state = link->lid = LINK_UNKNOWN;
	link->state_error = link->rate_error = 0;
	link->speed_bps = 0;

	bool needs_speed =
		config_wants(config, PORT_LINK_SPEED_BPS, PORT_TX_PERCENT, PORT_RX_PERCENT);
	bool needs_state = needs_speed || config_wants(config, PORT_STATE, PORT_PHYS_STATE);
	bool needs_netdev = link_is_ethernet(link) && (config->wanted[LINK_DOWNS] ||
						       config_wants_scope(config, SCOPE_NETDEV));

	if (!needs_state && !needs_netdev)
		return;
	if (!ask_netlink(link, reader) && needs_state)
		read_state_files(link, reader);
	/* A port that is down reads as 2.5 or 40 Gb/s. A saved tree may lack the state. */
	if (needs_speed && (port_state_is_up(link->state) || link->state_error == -ENOENT)) {
		link->rate_error = dev_read(reader, link->port, ".", "rate", &self->rate_file, text,
					    sizeof(text));
		sysfs_parse_rate(text, &link->speed_bps);
	}
	if (!link->netdev_is_ours &&
	    (needs_netdev || is_new || ++self->reads % POLLS_BETWEEN_LABEL_SEARCHES == 0))
		find_netdev(link, reader);
}
