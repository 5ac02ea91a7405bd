/*
 * The kernel's lists of RDMA objects, as plain structs. Conventions are those of kernel/nldev.h.
 * A list is no snapshot: under churn an object may be missed, or come twice.
 */
#pragma once

#include "kernel/endpoint.h"
#include "kernel/netlink.h"

enum resource_kind {
	RES_CTX,
	RES_PD,
	RES_CQ,
	RES_MR,
	RES_QP,
	RES_CM_ID,
	RES_COUNTER /* a QP counter set */
};

/* The fields that an object may lack. */
enum {
	HAS_ID = 1 << 0,
	HAS_PARENT = 1 << 1,
	HAS_PORT = 1 << 2,
	HAS_RQPN = 1 << 3,
	HAS_RQ_PSN = 1 << 4,
	HAS_SQ_PSN = 1 << 5,
	HAS_MIGRATION = 1 << 6,
	HAS_TYPE = 1 << 7,
	HAS_STATE = 1 << 8,
};

struct resource {
	enum resource_kind kind;
	unsigned has;
	uint32_t id;	 /* a QP's is its LQPN, and a cm_id's that of its QP */
	uint32_t parent; /* the PD of a QP or MR, the context of a PD or CQ */
	uint32_t tid;	 /* the thread that made it; 0 once that has left, or if we can't see it */
	uint32_t port;
	const char *kernel_name; /* NULL for an object of user space */

	uint64_t length; /* MR */
	uint64_t users;	 /* PD: the QPs, MRs, SRQs and address handles on it */

	uint32_t rqpn, rq_psn, sq_psn; /* QP */
	uint8_t type, state, migration;
	const char *subtype; /* may be NULL */
	struct payload driver;

	bool is_automatic;    /* a set that was not bound by hand */
	struct payload whole; /* a set's with its counters and QPs, a cm_id's with its addresses */
};

struct driver_attribute {
	const char *key;
	enum {
		DRIVER_TEXT,
		DRIVER_SIGNED,
		DRIVER_UNSIGNED
	} type;
	bool hex;
	unsigned bits;
	const char *text;
	uint64_t number; /* a signed one is widened with its sign */
};

typedef int (*resource_visitor)(void *context, const struct resource *resource);
typedef int (*attribute_visitor)(void *context, const struct driver_attribute *attribute);

/* A device command for each QP and each set. Only a result of 0 makes what was visited a count. */
int resource_list(struct netlink *socket, uint32_t device, enum resource_kind kind,
		  resource_visitor visit, void *context);
int resource_get_qp(struct netlink *socket, uint32_t device, uint32_t port, uint32_t lqpn,
		    resource_visitor visit, void *context);

/* These do no I/O. The first also finds the QPs bound to a set, which have only their id. */
int resource_decode_list(struct payload payload, enum resource_kind kind, resource_visitor visit,
			 void *context);
int resource_walk_driver(const struct resource *resource, attribute_visitor visit, void *context);
int resource_decode_endpoints(const struct resource *cm_id, struct endpoint *local,
			      struct endpoint *peer);
