/*
 * The least that a collector can do: the kernel calls of a poll, on kept descriptors, with
 * nothing parsed and nothing printed.
 *
 *   floor ports SECONDS   each port's hardware counters, standard counters and state
 *   floor qps SECONDS     each device's list of queue pairs
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_DEVICES 1024
#define MAX_FILES (32 * MAX_DEVICES)

static struct mnl_socket *netlink;
static uint32_t devices[MAX_DEVICES];
static int device_count;
static int files[MAX_FILES];
static int file_count;

/* The largest round that the kernel fills, which makes a dump as cheap as it can be. */
static union {
	struct nlmsghdr header;
	char bytes[32768];
} buffer;

static struct nlmsghdr *request(int command, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer.bytes);

	message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	return message;
}

/* Sends a request and takes its replies, handing each to `each` if that is given. */
static void exchange(const struct nlmsghdr *message, void (*each)(const struct nlmsghdr *))
{
	bool more = true;

	if (mnl_socket_sendto(netlink, message, message->nlmsg_len) < 0)
		err(EXIT_FAILURE, "send");
	while (more) {
		int left = (int)mnl_socket_recvfrom(netlink, buffer.bytes, sizeof(buffer));

		if (left < 0)
			err(EXIT_FAILURE, "receive");
		for (const struct nlmsghdr *reply = &buffer.header; mnl_nlmsg_ok(reply, left);
		     reply = mnl_nlmsg_next(reply, &left)) {
			bool last =
				reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR;

			if (last && *(const int *)mnl_nlmsg_get_payload(reply))
				errx(EXIT_FAILURE, "the kernel refused a request");
			if (each && !last)
				each(reply);
			more = !last && (reply->nlmsg_flags & NLM_F_MULTI);
		}
	}
}

/* The index is the first attribute of every reply about a device. */
static void note_device(const struct nlmsghdr *reply)
{
	if (device_count == MAX_DEVICES)
		errx(EXIT_FAILURE, "too many devices");
	devices[device_count++] = mnl_attr_get_u32(mnl_nlmsg_get_payload(reply));
}

static void open_port_files(void)
{
	glob_t found;

	if (glob("/sys/class/infiniband/*/ports/1/{counters/*,state}", GLOB_BRACE, NULL, &found))
		errx(EXIT_FAILURE, "no port");
	for (; file_count < MAX_FILES && found.gl_pathv[file_count]; file_count++) {
		files[file_count] = open(found.gl_pathv[file_count], O_RDONLY | O_CLOEXEC);
		if (files[file_count] < 0)
			err(EXIT_FAILURE, "%s", found.gl_pathv[file_count]);
	}
	globfree(&found);
}

static void poll_once(bool ports)
{
	for (int i = 0; i < device_count; i++) {
		struct nlmsghdr *message = ports ? request(RDMA_NLDEV_CMD_STAT_GET, 0)
						 : request(RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP);

		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, devices[i]);
		if (ports)
			mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
		exchange(message, NULL);
	}
	for (int i = 0; i < file_count; i++)
		if (pread(files[i], buffer.bytes, 64, 0) < 0)
			err(EXIT_FAILURE, "read");
}

int main(int argc, char **argv)
{
	struct timespec next;

	if (argc != 3)
		errx(2, "usage: floor ports|qps SECONDS");
	bool ports = strcmp(argv[1], "ports") == 0;

	clock_gettime(CLOCK_MONOTONIC, &next);
	netlink = mnl_socket_open(NETLINK_RDMA);
	if (!netlink || mnl_socket_bind(netlink, 0, MNL_SOCKET_AUTOPID))
		err(EXIT_FAILURE, "RDMA netlink");
	exchange(request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), note_device);
	if (ports)
		open_port_files();

	for (;;) {
		poll_once(ports);
		next.tv_sec += strtol(argv[2], NULL, 10);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}
