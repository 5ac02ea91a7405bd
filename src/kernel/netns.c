#include "kernel/netns.h"

#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/text.h"
#include "kernel/ethtool.h"
#include "kernel/file.h"

int netns_has_netdev(int dir, const char *name)
{
	struct ifreq request = { 0 };
	const unsigned char *mac = (const unsigned char *)request.ifr_hwaddr.sa_data;
	char shown[64], ours[18];
	int err = file_read_line(dir, "address", shown, sizeof(shown));

	if (err)
		return err;
	err = netdev_ioctl(name, SIOCGIFHWADDR, &request);
	if (is_out_of_resources(err))
		return err;
	snprintf(ours, sizeof(ours), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
		 mac[3], mac[4], mac[5]);
	return !err && strcmp(shown, ours) == 0;
}

/* Returns -ENODEV unless the sysfs has this netdev of ours, under the same index. */
static int compare_netdev(int sys, const char *name)
{
	char path[IF_NAMESIZE + 32], text[NUMBER_SIZE];
	uint64_t index;

	if (strcmp(name, "all") == 0 || strcmp(name, "default") == 0)
		return 0;
	snprintf(path, sizeof(path), "class/net/%.*s/ifindex", IF_NAMESIZE, name);

	int err = file_read_line(sys, path, text, sizeof(text));

	return err || (text_to_u64(text, &index) && index == if_nametoindex(name)) ? err : -ENODEV;
}

/* A sysfs does not name its namespace: it must show our netdevs, and ours must be the first. */
int netns_sysfs_is_first(struct arena *arena, int sys)
{
	/* Only the first namespace has this setting. */
	if (access("/proc/sys/net/core/netdev_max_backlog", F_OK) != 0)
		return 0;

	struct listing ours = dir_list(arena, AT_FDCWD, "/proc/sys/net/ipv4/conf");
	int err = ours.err;

	listing_each(name, ours)
		err = err ? err : compare_netdev(sys, name);
	return is_out_of_resources(err) ? err : !err;
}
