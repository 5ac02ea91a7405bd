#include "kernel/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/genetlink.h>
#include <stdalign.h>
#include <stdlib.h>

/* The largest round the kernel makes. Each round recounts from the start, so fewer is faster. */
#define LARGE_ROUND_BYTES 32768

struct netlink {
	struct mnl_socket *mnl; /* NULL if it could not be opened; the next request tries again */
	int protocol;
	uint32_t seq;
	size_t receive_bytes;
	alignas(struct nlmsghdr) char buffer[];
};

/* Opens the socket afresh. A reply is queued before its request returns, so none is waited for. */
static int connect_socket(struct netlink *socket)
{
	if (socket->mnl)
		mnl_socket_close(socket->mnl);
	socket->mnl = mnl_socket_open2(socket->protocol, SOCK_CLOEXEC | SOCK_NONBLOCK);
	return socket->mnl ? 0 : -errno;
}

union request netlink_request(uint16_t type, uint16_t flags)
{
	union request request = { { 0 } };

	request.header = (struct nlmsghdr){ NLMSG_HDRLEN, type, NLM_F_REQUEST | flags, 0, 0 };
	return request;
}

/* NLMSG_DONE carries an errno as NLMSG_ERROR does; libmnl's own callback runner ignores it. */
static int final_status(const struct nlmsghdr *header, struct payload payload)
{
	int status = 0;

	if (payload.size >= sizeof(status))
		memcpy(&status, payload.bytes, sizeof(status));
	if (status >= 0)
		return header->nlmsg_type == NLMSG_DONE ? 0 : -EBADMSG;
	return status < -4095 ? -EBADMSG : status;
}

int netlink_unpack(struct payload datagram, const struct nlmsghdr *request,
		   size_t family_header_size, reply_handler handle, void *context)
{
	const char *bytes = datagram.bytes;
	size_t size = datagram.size;

	for (size_t at = 0; at < size;) {
		const struct nlmsghdr *header = (const void *)(bytes + at);

		if (size - at < sizeof(*header) || header->nlmsg_len < sizeof(*header) ||
		    header->nlmsg_len > size - at)
			return -EBADMSG;
		at += netlink_align(header->nlmsg_len);

		struct payload payload = { header + 1, header->nlmsg_len - sizeof(*header) };

		/* The type tells nothing more: PORT_GET is answered with that of GET. */
		if (header->nlmsg_seq != request->nlmsg_seq || header->nlmsg_type == NLMSG_NOOP)
			continue;
		if (header->nlmsg_type < NLMSG_MIN_TYPE)
			return final_status(header, payload);
		if (payload.size < family_header_size)
			return -EBADMSG;

		int err = handle(context,
				 (struct payload){ (const char *)payload.bytes + family_header_size,
						   payload.size - family_header_size });

		if (err || !(request->nlmsg_flags & NLM_F_DUMP))
			return err;
	}
	return 1;
}

int netlink_ask(struct netlink *socket, union request *request, reply_handler handle, void *context)
{
	_Static_assert(sizeof(struct dcbmsg) == GENL_HDRLEN, "DCB's header is as long");
	size_t family_header_size = socket->protocol == NETLINK_RDMA ? 0 : GENL_HDRLEN;
	int status = socket->mnl ? 0 : connect_socket(socket);

	if (status)
		return status;
	request->header.nlmsg_seq = ++socket->seq;
	if (mnl_socket_sendto(socket->mnl, request, request->header.nlmsg_len) < 0)
		return -errno;
	do {
		ssize_t size =
			mnl_socket_recvfrom(socket->mnl, socket->buffer, socket->receive_bytes);

		status = size < 0 ? -errno
				  : netlink_unpack((struct payload){ socket->buffer, (size_t)size },
						   &request->header, family_header_size, handle,
						   context);
	} while (status == 1);

	/* A dump that was left half read would make the next one fail with EBUSY. */
	if (status < 0 && request->header.nlmsg_flags & NLM_F_DUMP)
		connect_socket(socket);
	return status;
}

/* The caller frees *out, also after a failure. */
static int socket_new(int protocol, size_t receive_bytes, struct netlink **out)
{
	if (!(*out = malloc(sizeof(**out) + receive_bytes)))
		return -ENOMEM;
	**out = (struct netlink){ .protocol = protocol, .receive_bytes = receive_bytes };
	return connect_socket(*out);
}

int netlink_open_for_small_rounds(struct netlink **out)
{
	return socket_new(NETLINK_RDMA, (size_t)MNL_SOCKET_BUFFER_SIZE, out);
}

void netlink_close(struct netlink *socket)
{
	if (socket && socket->mnl)
		mnl_socket_close(socket->mnl);
	free(socket);
}

int netlink_take(struct netlink_stock *stock, struct netlink **out)
{
	for (size_t i = 0; i < NETLINK_SPARES; i++)
		if ((*out = atomic_exchange(&stock->spares[i], NULL)))
			return 0;
	return socket_new(NETLINK_RDMA, LARGE_ROUND_BYTES, out);
}

void netlink_give_back(struct netlink_stock *stock, struct netlink *socket)
{
	for (size_t i = 0; socket && i < NETLINK_SPARES; i++)
		socket = atomic_exchange(&stock->spares[i], socket);
	netlink_close(socket);
}

void netlink_stock_fill(struct netlink_stock *stock)
{
	struct netlink *sockets[NETLINK_SPARES];

	for (size_t i = 0; i < NETLINK_SPARES; i++)
		netlink_take(stock, &sockets[i]);
	for (size_t i = 0; i < NETLINK_SPARES; i++)
		netlink_give_back(stock, sockets[i]);
}

void netlink_stock_free(struct netlink_stock *stock)
{
	for (size_t i = 0; i < NETLINK_SPARES; i++)
		netlink_close(stock->spares[i]);
}

union request genl_request(uint8_t command)
{
	union request request = netlink_request(GENL_ID_CTRL, 0);

	*(struct genlmsghdr *)mnl_nlmsg_put_extra_header(&request.header, GENL_HDRLEN) =
		(struct genlmsghdr){ .cmd = command, .version = 1 };
	return request;
}

static int on_family(void *id, struct payload payload)
{
	struct attrs attrs = attrs_of(payload);

	*(int *)id = attrs_find(&attrs, CTRL_ATTR_FAMILY_ID) ? attr_u16(&attrs) : 0;
	return *(int *)id ? 0 : -EBADMSG;
}

/*
 * Both families are built into a kernel, and asking for one that it lacks runs modprobe: ask once.
 */
static int find_family(struct netlink *socket, enum genl_family family, atomic_int *known)
{
	static const char *const names[] = {
		[GENL_ETHTOOL] = "ethtool", [GENL_DEVLINK] = "devlink"
	};
	union request request = genl_request(CTRL_CMD_GETFAMILY);
	int id = *known;

	if (id)
		return id;
	mnl_attr_put_strz(&request.header, CTRL_ATTR_FAMILY_NAME, names[family]);

	int err = netlink_ask(socket, &request, on_family, &id);

	if (err && err != -ENOENT)
		return err;
	*known = err ? -EOPNOTSUPP : id;
	return *known;
}

int genl_ask(struct netlink_stock *stock, enum genl_family family, union request *request,
	     reply_handler handle, void *context)
{
	struct netlink *socket = NULL;
	int err = socket_new(NETLINK_GENERIC, LARGE_ROUND_BYTES, &socket);
	int id = err ? err : find_family(socket, family, &stock->family_ids[family]);

	request->header.nlmsg_type = (uint16_t)id;
	err = id < 0 ? id : netlink_ask(socket, request, handle, context);
	netlink_close(socket);
	return err;
}

int dcb_ask(union request *request, reply_handler handle, void *context)
{
	struct netlink *socket = NULL;
	int err = socket_new(NETLINK_ROUTE, LARGE_ROUND_BYTES, &socket);

	err = err ? err : netlink_ask(socket, request, handle, context);
	netlink_close(socket);
	return err;
}
