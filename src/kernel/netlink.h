/*
 * Requests over netlink: RDMA's, and the families of generic netlink. The driver runs inside our
 * own system call, so a request can block without bound: workers only.
 */
#pragma once

#include <stdatomic.h>

#include "kernel/attrs.h"

/*
 * Add attributes to .header with libmnl's mnl_attr_put_*(). A request must start as zeros, since
 * libmnl 1.0.4 leaves the padding behind an attribute as it finds it.
 */
union request {
	char bytes[128];
	struct nlmsghdr header;
};

union request netlink_request(uint16_t type, uint16_t flags);

/* An RDMA netlink socket, which serves one thread at a time. */
struct netlink;

/*
 * The kernel clears as much memory for each round of a dump as the socket has ever offered, and the
 * list of devices takes a round for each. The caller closes *out, also after a failure.
 */
int netlink_open_for_small_rounds(struct netlink **out);
/* Accepts NULL. */
void netlink_close(struct netlink *socket);

/* Returns 0 only for a complete answer: a dump that ends in an error gives that error. */
int netlink_ask(struct netlink *socket, union request *request, reply_handler handle,
		void *context);
/* Hands out the replies in one datagram. Returns 1 if more must follow, else as netlink_ask(). */
int netlink_unpack(struct payload datagram, const struct nlmsghdr *request,
		   size_t family_header_size, reply_handler handle, void *context);

enum genl_family {
	GENL_ETHTOOL,
	GENL_DEVLINK,
	GENL_FAMILIES
};

#define NETLINK_SPARES 4

/* The sockets not in use. They stay open: the kernel sizes a dump's rounds by a socket's past. */
struct netlink_stock {
	_Atomic(struct netlink *) spares[NETLINK_SPARES]; /* NULL where there is none */
	atomic_int family_ids[GENL_FAMILIES]; /* 0 until asked for; -EOPNOTSUPP if there is none */
};

/* Opens all the spares at once, so that a host at rest always has as many descriptors. */
void netlink_stock_fill(struct netlink_stock *stock);
void netlink_stock_free(struct netlink_stock *stock);
/* The caller owns *out, also after a failure, until netlink_give_back(), which accepts NULL. */
int netlink_take(struct netlink_stock *stock, struct netlink **out);
void netlink_give_back(struct netlink_stock *stock, struct netlink *socket);

union request genl_request(uint8_t command);
/* As netlink_ask(), on a socket of its own. A family that the kernel lacks gives -EOPNOTSUPP. */
int genl_ask(struct netlink_stock *stock, enum genl_family family, union request *request,
	     reply_handler handle, void *context);
/* The same for a request of data center bridging, which starts with a struct dcbmsg. */
int dcb_ask(union request *request, reply_handler handle, void *context);
