#include "collect/netdev/netdev_search.h"

#include <inttypes.h>
#include <stdio.h>

#include "collect/line.h"
#include "kernel/netns.h"

/* Among a PCI function's netdevs, dev_port counts the ports from 0. Children have longer names. */
static const char *find_by_port(struct dev_reader *reader, uint32_t port)
{
	int dir = dev_dir(reader);
	const char *found = "";

	listing_each(name, dev_list(reader, WHOLE_DEVICE, "device/net")) {
		uint64_t dev_port = 0;

		text_to_u64(line_read(reader->out, dir, "device/net/%s/dev_port", name).text,
			    &dev_port);
		if (dev_port + 1 == port &&
		    strlen(name) < (*found ? strlen(found) : NETDEV_NAME_SIZE))
			found = name;
	}
	return found;
}

/* Is @netdev one of the function's, or the master of one? Some functions have none to go by. */
static bool may_be_on_function(struct dev_reader *reader, const char *netdev)
{
	struct listing netdevs = dev_list(reader, WHOLE_DEVICE, "device/net");
	char path[DEVICE_NAME_SIZE + 32], master[NETDEV_NAME_SIZE];

	listing_each(name, netdevs) {
		snprintf(path, sizeof(path), "device/net/%s/master", name);
		file_link_name(dev_dir(reader), path, master, sizeof(master));
		if (strcmp(name, netdev) == 0 || strcmp(master, netdev) == 0)
			return true;
	}
	return netdevs.err;
}

/* The GID table gives a netdev's name in its own namespace, where a pod's is likely to be eth0. */
static bool is_of_this_sysfs(struct dev_reader *reader, uint32_t port, const char *netdev,
			     bool is_foreign)
{
	int dir = env_open_netdev(reader->env, netdev);
	bool is_ours = is_foreign && batch_check(reader->out, netns_has_netdev(dir, netdev)) > 0;

	fd_close(dir);
	/* A second port belongs to another function. */
	return !is_ours && (port > 1 || may_be_on_function(reader, netdev));
}

void netdev_search(struct dev_reader *reader, uint32_t port, bool is_ethernet, bool is_foreign,
		   char netdev[NETDEV_NAME_SIZE])
{
	struct line named = { .text = "" };

	/* RoCE names the netdev with the default GID; the software drivers call it their parent. */
	if (is_ethernet)
		named = line_read(reader->out, dev_dir(reader),
				  "ports/%" PRIu32 "/gid_attrs/ndevs/0", port);
	if (named.err)
		named = line_read(reader->out, dev_dir(reader), "parent");
	if (!*named.text || !is_of_this_sysfs(reader, port, named.text, is_foreign))
		named.text = find_by_port(reader, port);
	if (!reader->out->arena.failed)
		text_copy(netdev, NETDEV_NAME_SIZE, named.text);
}
