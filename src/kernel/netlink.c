#include "kernel/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* The largest round the kernel makes. Each round recounts from the start, so fewer is faster. */
#define RECEIVE_BYTES 32768

struct netlink {
	struct mnl_socket *mnl; /* NULL if it could not be opened; the next request tries again */
	uint32_t seq;
	alignas(struct nlmsghdr) char buffer[RECEIVE_BYTES];
};

static int connect_socket(struct netlink *socket)
{
	/* A reply is queued before the request returns, so a missing one must not be waited for. */
	socket->mnl = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC | SOCK_NONBLOCK);
	return socket->mnl ? 0 : -errno;
}

static void disconnect_socket(struct netlink *socket)
{
	if (socket->mnl)
		mnl_socket_close(socket->mnl);
	socket->mnl = NULL;
}

static int send_request(struct netlink *socket, const struct request *request)
{
	/* libmnl 1.0.4 leaves the padding behind an attribute as it finds it. */
	alignas(struct nlmsghdr) char bytes[64] = { 0 };
	struct nlmsghdr *header = mnl_nlmsg_put_header(bytes);

	header->nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->command);
	header->nlmsg_flags = request->dump ? NLM_F_REQUEST | NLM_F_DUMP : NLM_F_REQUEST;
	header->nlmsg_seq = ++socket->seq;
	for (size_t i = 0; i < MNL_ARRAY_SIZE(request->attrs) && request->attrs[i].type; i++) {
		if (request->attrs[i].size == 1)
			mnl_attr_put_u8(header, request->attrs[i].type,
					(uint8_t)request->attrs[i].value);
		else
			mnl_attr_put_u32(header, request->attrs[i].type, request->attrs[i].value);
	}
	return mnl_socket_sendto(socket->mnl, header, header->nlmsg_len) < 0 ? -errno : 0;
}

/* NLMSG_DONE carries an errno as NLMSG_ERROR does; libmnl's own callback runner ignores it. */
static int final_status(const struct nlmsghdr *header, struct payload payload)
{
	int status;

	if (payload.size < sizeof(status))
		return header->nlmsg_type == NLMSG_DONE ? 0 : -EBADMSG;
	memcpy(&status, payload.bytes, sizeof(status));
	if (status >= 0)
		return header->nlmsg_type == NLMSG_DONE ? 0 : -EBADMSG;
	return status < -4095 ? -EBADMSG : status;
}

int netlink_unpack(const void *bytes, size_t size, uint32_t seq, bool is_dump, reply_handler handle,
		   void *context)
{
	for (size_t at = 0; at < size;) {
		const struct nlmsghdr *header = (const void *)((const char *)bytes + at);

		if (size - at < sizeof(*header) || header->nlmsg_len < sizeof(*header) ||
		    header->nlmsg_len > size - at)
			return -EBADMSG;
		at += netlink_align(header->nlmsg_len);

		struct payload payload = { header + 1, header->nlmsg_len - sizeof(*header) };

		/* The type tells nothing more: PORT_GET is answered with that of GET. */
		if (header->nlmsg_seq != seq || header->nlmsg_type == NLMSG_NOOP)
			continue;
		if (header->nlmsg_type < NLMSG_MIN_TYPE)
			return final_status(header, payload);

		int err = handle(context, payload);

		if (err || !is_dump)
			return err;
	}
	return 1;
}

int netlink_ask(struct netlink *socket, const struct request *request, reply_handler handle,
		void *context)
{
	int status = socket->mnl ? 0 : connect_socket(socket);

	if (!status)
		status = send_request(socket, request);
	if (status)
		return status;
	do {
		ssize_t size = mnl_socket_recvfrom(socket->mnl, socket->buffer, RECEIVE_BYTES);

		status = size < 0 ? -errno
				  : netlink_unpack(socket->buffer, (size_t)size, socket->seq,
						   request->dump, handle, context);
	} while (status == 1);

	/* A dump that was left half read would make the next one fail with EBUSY. */
	if (status < 0 && request->dump) {
		disconnect_socket(socket);
		connect_socket(socket);
	}
	return status;
}

static void socket_free(struct netlink *socket)
{
	if (socket)
		disconnect_socket(socket);
	free(socket);
}

int netlink_take(struct netlink_stock *stock, struct netlink **out)
{
	for (size_t i = 0; i < NETLINK_SPARES; i++)
		if ((*out = atomic_exchange(&stock->spares[i], NULL)))
			return 0;
	if (!(*out = malloc(sizeof(**out))))
		return -ENOMEM;
	(*out)->seq = 0;
	return connect_socket(*out);
}

void netlink_give_back(struct netlink_stock *stock, struct netlink *socket)
{
	for (size_t i = 0; socket && i < NETLINK_SPARES; i++)
		socket = atomic_exchange(&stock->spares[i], socket);
	socket_free(socket);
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
		socket_free(stock->spares[i]);
}
