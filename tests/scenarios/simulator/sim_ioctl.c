/* A netdev's ioctls, for its address and for ethtool's statistics. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "simulator.h"

void take_rtnl(void)
{
	uint64_t nothing;

	node_read_number(NULL, "/kernel/rtnl", &nothing);
}

int socket(int family, int type, int protocol)
{
	(void)family, (void)type, (void)protocol;
	return descriptor_open(NULL);
}

static int ask_ethtool(const char *netdev, void *command)
{
	take_rtnl();

	struct node *statistics = node_find_in("/kernel/ethtool", netdev);
	struct ethtool_sset_info *info = command;
	struct ethtool_gstrings *names = command;
	struct ethtool_stats *values = command;
	uint32_t count = statistics ? (uint32_t)statistics->child_count : 0;
	int err = 0;

	if (!statistics)
		return -EOPNOTSUPP;
	switch (info->cmd) {
	case ETHTOOL_GSSET_INFO:
		info->data[0] = count;
		return 0;
	case ETHTOOL_GSTRINGS:
		names->len = count;
		for (size_t i = 0; i < count; i++)
			snprintf((char *)names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN, "%s",
				 statistics->children[i]->name);
		return 0;
	case ETHTOOL_GSTATS:
		values->n_stats = count;
		for (size_t i = 0; !err && i < count; i++) {
			uint64_t value;

			err = node_read_number(statistics->children[i], "", &value);
			values->data[i] = value;
		}
		return err;
	default:
		return -EOPNOTSUPP;
	}
}

static int get_address(struct node *netdev, char *mac)
{
	struct node *file = node_find(netdev, "address");

	for (size_t i = 0; file && i < 6; i++)
		mac[i] = (char)strtoul(file->text + 3 * i, NULL, 16);
	return file ? 0 : -ENODEV;
}

int ioctl(int fd, unsigned long command, ...)
{
	va_list arguments;

	(void)fd;
	va_start(arguments, command);

	struct ifreq *request = va_arg(arguments, struct ifreq *);
	struct node *netdev = node_find_in("/sys/class/net", request->ifr_name);
	int err = !netdev		     ? -ENODEV
		  : command == SIOCETHTOOL   ? ask_ethtool(request->ifr_name, request->ifr_data)
		  : command == SIOCGIFHWADDR ? get_address(netdev, request->ifr_hwaddr.sa_data)
					     : -ENOTTY;

	va_end(arguments);
	errno = -err;
	return err ? -1 : 0;
}
