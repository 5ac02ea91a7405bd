/*
 * Requests on the RDMA netlink socket. The driver runs inside our own system call, so a request
 * can block without bound: workers only. A socket serves one thread at a time.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The attributes of one reply. They last until the handler returns. */
struct payload {
	const void *bytes;
	size_t size;
};

/* Messages and attributes start on multiples of 4. */
static inline size_t netlink_align(size_t size)
{
	return (size + 3) & ~(size_t)3;
}

struct request_attr {
	uint16_t type; /* 0 ends the list */
	uint8_t size;  /* 1 or 4 */
	uint32_t value;
};

struct request {
	uint16_t command;
	bool dump;
	struct request_attr attrs[4];
};

/* Returns 0, or a negative errno that ends the request. */
typedef int (*reply_handler)(void *context, struct payload payload);

struct netlink;

/* Returns 0 only for a complete answer: a dump that ends in an error gives that error. */
int netlink_ask(struct netlink *socket, const struct request *request, reply_handler handle,
		void *context);
/* Hands out the replies in one datagram. Returns 1 if more must follow, else as netlink_ask(). */
int netlink_unpack(const void *bytes, size_t size, uint32_t seq, bool is_dump, reply_handler handle,
		   void *context);

#define NETLINK_SPARES 4

/* The sockets not in use. They stay open: the kernel sizes a dump's rounds by a socket's past. */
struct netlink_stock {
	_Atomic(struct netlink *) spares[NETLINK_SPARES]; /* NULL where there is none */
};

/* Opens all the spares at once, so that a host at rest always has as many descriptors. */
void netlink_stock_fill(struct netlink_stock *stock);
void netlink_stock_free(struct netlink_stock *stock);
/* The caller owns *out, also after a failure, until netlink_give_back(), which accepts NULL. */
int netlink_take(struct netlink_stock *stock, struct netlink **out);
void netlink_give_back(struct netlink_stock *stock, struct netlink *socket);
