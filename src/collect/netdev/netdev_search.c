#include "collect/netdev/netdev_search.h"

#include <stdio.h>

#include "kernel/netns.h"

struct search {
	struct dev_reader *reader;
	uint32_t port;
	char found[NETDEV_NAME_SIZE];
};

/* Among a PCI function's netdevs, dev_port counts the ports from 0. Children have longer names. */
static int try_netdev(void *context, const char *name)
{
	struct search *search = context;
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

/* Returns 1 if the function's netdev @name is the one found, or a member of it. */
static int is_or_serves_found(void *context, const char *name)
{
	const struct search *search = context;
	char path[DEVICE_NAME_SIZE + 32], master[NETDEV_NAME_SIZE];

	snprintf(path, sizeof(path), "device/net/%s/master", name);
	file_link_name(dev_dir(search->reader), path, master, sizeof(master));
	return strcmp(name, search->found) == 0 || strcmp(master, search->found) == 0;
}

/* The GID table gives a netdev's name in its own namespace, where a pod's is likely to be eth0. */
static bool is_of_this_sysfs(struct search *search, bool is_foreign)
{
	struct dev_reader *reader = search->reader;
	int dir = env_open_netdev(reader->env, search->found);
	bool is_ours =
		is_foreign && batch_check(reader->out, netns_has_netdev(dir, search->found)) > 0;

	fd_close(dir);
	/* A second port belongs to another function, and some devices have no netdev on theirs. */
	return !is_ours && (search->port > 1 || dev_list(reader, WHOLE_DEVICE, "device/net",
							 is_or_serves_found, search) != 0);
}

void netdev_search(struct dev_reader *reader, uint32_t port, bool is_ethernet, bool is_foreign,
		   char netdev[NETDEV_NAME_SIZE])
{
	struct search search = { reader, port, "" };

	/* RoCE names the netdev with the default GID; the software drivers call it their parent. */
	if (is_ethernet &&
	    dev_read(reader, port, "gid_attrs/ndevs", "0", NULL, search.found, NETDEV_NAME_SIZE))
		dev_read(reader, WHOLE_DEVICE, ".", "parent", NULL, search.found, NETDEV_NAME_SIZE);
	if (!*search.found || !is_of_this_sysfs(&search, is_foreign)) {
		search.found[0] = '\0';
		dev_list(reader, WHOLE_DEVICE, "device/net", try_netdev, &search);
	}
	if (!reader->out->arena.failed)
		memcpy(netdev, search.found, NETDEV_NAME_SIZE);
}
