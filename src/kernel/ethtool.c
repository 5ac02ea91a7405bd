#include "kernel/ethtool.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"

#define MOST_STATISTICS (1U << 20)

/*
 * The kernel writes as many statistics as the netdev has at that moment, whatever room we offer,
 * and `ethtool -L` may just have added some. A closed page behind the buffer makes that EFAULT.
 */
struct guarded {
	void *bytes;
	size_t size;
};

static int guarded_map(struct guarded *out, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);

	size = (size / page + 1) * page;
	out->size = size + page;
	out->bytes = mmap(NULL, out->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (out->bytes == MAP_FAILED)
		return -ENOMEM;
	if (mprotect(out->bytes, size, PROT_READ | PROT_WRITE) == 0)
		return 0;
	munmap(out->bytes, out->size);
	return -ENOMEM;
}

int ethtool_open(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

bool ethtool_has_address(int socket, const char *netdev, const char *address)
{
	struct ifreq request = { 0 };
	const unsigned char *mac = (const unsigned char *)request.ifr_hwaddr.sa_data;
	char text[18];

	text_copy(request.ifr_name, sizeof(request.ifr_name), netdev);
	if (ioctl(socket, SIOCGIFHWADDR, &request) != 0)
		return false;
	snprintf(text, sizeof(text), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
		 mac[3], mac[4], mac[5]);
	return strcmp(text, address) == 0;
}

static int ask(int socket, const char *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };

	text_copy(request.ifr_name, sizeof(request.ifr_name), netdev);
	return ioctl(socket, SIOCETHTOOL, &request) < 0 ? -errno : 0;
}

int ethtool_count_statistics(int socket, const char *netdev, uint32_t *count)
{
	union {
		struct ethtool_sset_info head;
		char room[sizeof(struct ethtool_sset_info) + sizeof(*count)];
	} info = { .room = { 0 } };

	info.head.cmd = ETHTOOL_GSSET_INFO;
	info.head.sset_mask = 1U << ETH_SS_STATS;

	int err = ask(socket, netdev, &info);

	memcpy(count, info.room + sizeof(info.head), sizeof(*count));
	if (err == -EOPNOTSUPP)
		return 0;
	return *count > MOST_STATISTICS ? -E2BIG : err;
}

int ethtool_list_statistics(int socket, const char *netdev, uint32_t count,
			    int (*visit)(void *context, uint32_t index, const char *name),
			    void *context)
{
	struct guarded buffer;
	int err = guarded_map(&buffer,
			      sizeof(struct ethtool_gstrings) + (size_t)count * ETH_GSTRING_LEN);

	if (err)
		return err;

	struct ethtool_gstrings *strings = buffer.bytes;

	*strings = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, count };
	err = ask(socket, netdev, strings);
	if (!err && strings->len != count)
		err = -EAGAIN;
	for (uint32_t i = 0; !err && i < count; i++) {
		char name[ETH_GSTRING_LEN + 1] = "";

		memcpy(name, strings->data + (size_t)i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		err = visit(context, i, name);
	}
	munmap(buffer.bytes, buffer.size);
	return err;
}

int ethtool_read_statistics(int socket, const char *netdev, uint32_t count, uint64_t *values)
{
	struct guarded buffer;
	int err = guarded_map(&buffer, sizeof(struct ethtool_stats) + count * sizeof(*values));

	if (err)
		return err;

	struct ethtool_stats *stats = buffer.bytes;

	*stats = (struct ethtool_stats){ ETHTOOL_GSTATS, count };
	err = ask(socket, netdev, stats);
	if (!err && stats->n_stats != count)
		err = -EAGAIN;
	if (!err)
		memcpy(values, stats->data, count * sizeof(*values));
	munmap(buffer.bytes, buffer.size);
	return err;
}
