#include "kernel/ethtool.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "kernel/file.h"

#define MOST_STATISTICS (1U << 20)

int netdev_ioctl(const char *netdev, unsigned long command, struct ifreq *request)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	text_copy(request->ifr_name, sizeof(request->ifr_name), netdev);

	int err = fd < 0 || ioctl(fd, command, request) < 0 ? -errno : 0;

	fd_close(fd);
	return err;
}

static int ask(const char *netdev, void *command)
{
	return netdev_ioctl(netdev, SIOCETHTOOL, &(struct ifreq){ .ifr_data = command });
}

void ethtool_await_rtnl(void)
{
	ask("lo", &(struct ethtool_value){ .cmd = ETHTOOL_GLINK });
}

int ethtool_count_statistics(const char *netdev, uint32_t *count)
{
	union {
		struct ethtool_sset_info head;
		char room[sizeof(struct ethtool_sset_info) + sizeof(*count)];
	} info = { .room = { 0 } };

	info.head.cmd = ETHTOOL_GSSET_INFO;
	info.head.sset_mask = 1U << ETH_SS_STATS;

	int err = ask(netdev, &info);

	memcpy(count, info.room + sizeof(info.head), sizeof(*count));
	if (err == -EOPNOTSUPP)
		return 0;
	return *count > MOST_STATISTICS ? -E2BIG : err;
}

/*
 * Sends the request in @head, which holds a count, and copies the items that follow it. The
 * kernel writes as many as the netdev has at that moment, whatever room we offer, and `ethtool -L`
 * may just have added some. A closed page behind the buffer makes that EFAULT.
 */
static int ask_for_items(const char *netdev, const void *head, size_t head_size, void *items,
			 size_t items_size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	size_t size = ((head_size + items_size) / page + 1) * page;
	char *buffer = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (buffer == MAP_FAILED)
		return -ENOMEM;

	int err = mprotect(buffer, size, PROT_READ | PROT_WRITE)
			  ? -ENOMEM
			  : ask(netdev, memcpy(buffer, head, head_size));

	if (err == -EFAULT || (!err && memcmp(buffer, head, head_size) != 0))
		err = -EAGAIN;
	if (!err)
		memcpy(items, buffer + head_size, items_size);
	munmap(buffer, size + page);
	return err;
}

int ethtool_list_statistics(const char *netdev, uint32_t count, ethtool_name *names)
{
	struct ethtool_gstrings head = { ETHTOOL_GSTRINGS, ETH_SS_STATS, count };

	return ask_for_items(netdev, &head, sizeof(head), names, count * sizeof(*names));
}

int ethtool_read_statistics(const char *netdev, uint32_t count, uint64_t *values)
{
	struct ethtool_stats head = { ETHTOOL_GSTATS, count };

	return ask_for_items(netdev, &head, sizeof(head), values, count * sizeof(*values));
}
