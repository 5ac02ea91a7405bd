/*
 * Preloaded into a collector, this gives RDMA netlink the faults that no driver can cause. A
 * fault is on while a file of its name is in /run/netlink-faults. REQUEST is dump-N or get-N,
 * for the command with the number N.
 *
 *   fail-REQUEST        such requests fail
 *   fail-once-REQUEST   the next one fails, and the file goes
 *   slow-counters       reading a port's counters takes 350 ms longer
 *   second-port         UD queue pairs are listed on port 2, which Soft-RoCE does not have
 */
#define _GNU_SOURCE
#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FOLDER "/run/netlink-faults/"
#define PATH_SIZE 64
#define SLOW_MICROSECONDS 350000

static bool is_rdma_netlink(int fd)
{
	int domain = 0, protocol = 0;
	socklen_t size = sizeof(int);

	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size);
	getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
	return domain == AF_NETLINK && protocol == NETLINK_RDMA;
}

static const char *path_of(char path[PATH_SIZE], const char *fault, const struct nlmsghdr *request)
{
	snprintf(path, PATH_SIZE, FOLDER "%s-%s-%d", fault,
		 request->nlmsg_flags & NLM_F_DUMP ? "dump" : "get",
		 RDMA_NL_GET_OP(request->nlmsg_type));
	return path;
}

/* With a kind of resource, the same command asks about counter sets. */
static bool asks_for_port_counters(const struct nlmsghdr *request)
{
	const struct nlattr *field;

	mnl_attr_for_each(field, request, 0)
	{
		if (mnl_attr_get_type(field) == RDMA_NLDEV_ATTR_STAT_RES)
			return false;
	}
	return RDMA_NL_GET_OP(request->nlmsg_type) == RDMA_NLDEV_CMD_STAT_GET;
}

static void move_if_datagram(const struct nlattr *qp)
{
	struct nlattr *field;
	uint32_t *port = NULL;
	bool is_datagram = false;

	mnl_attr_for_each_nested(field, qp)
	{
		if (mnl_attr_get_type(field) == RDMA_NLDEV_ATTR_PORT_INDEX)
			port = mnl_attr_get_payload(field);
		if (mnl_attr_get_type(field) == RDMA_NLDEV_ATTR_RES_TYPE)
			is_datagram = mnl_attr_get_u8(field) == IB_UVERBS_QPT_UD;
	}
	if (port && is_datagram)
		*port = 2;
}

static void move_datagram_qps(const struct nlmsghdr *reply)
{
	struct nlattr *table, *qp;

	mnl_attr_for_each(table, reply, 0)
	{
		if (mnl_attr_get_type(table) != RDMA_NLDEV_ATTR_RES_QP)
			continue;
		mnl_attr_for_each_nested(qp, table)
		{
			move_if_datagram(qp);
		}
	}
}

/* These two are what libmnl calls. */
ssize_t sendto(int fd, const void *buf, size_t n, int flags, __CONST_SOCKADDR_ARG addr,
	       socklen_t addr_len)
{
	char path[PATH_SIZE];

	if (is_rdma_netlink(fd)) {
		if (access(path_of(path, "fail", buf), F_OK) == 0 ||
		    unlink(path_of(path, "fail-once", buf)) == 0) {
			errno = EIO;
			return -1;
		}
		if (asks_for_port_counters(buf) && access(FOLDER "slow-counters", F_OK) == 0)
			usleep(SLOW_MICROSECONDS);
	}
	return syscall(SYS_sendto, fd, buf, n, flags, addr, addr_len);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t size = syscall(SYS_recvmsg, fd, message, flags);
	int left = (int)size;

	if (size <= 0 || !is_rdma_netlink(fd) || access(FOLDER "second-port", F_OK) != 0)
		return size;
	for (const struct nlmsghdr *reply = message->msg_iov->iov_base; mnl_nlmsg_ok(reply, left);
	     reply = mnl_nlmsg_next(reply, &left))
		if (reply->nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET))
			move_datagram_qps(reply);
	return size;
}
