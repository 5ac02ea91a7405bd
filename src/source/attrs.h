/* Walks nldev attributes, checking each against one type table before any getter sees it. */
#pragma once

#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "source/netlink.h"

/* Newer than Debian 12's headers. Older kernels ignore the first and never send the second. */
#define ATTR_DRIVER_DETAILS 97
#define ATTR_RES_SUBTYPE 98

struct attrs {
	const char *at;
	size_t left;
	uint16_t type; /* of the attribute last returned */
	int err;       /* -EBADMSG once the walk has stopped at a malformed one */
};

static inline struct attrs attrs_of(struct payload payload)
{
	return (struct attrs){ .at = payload.bytes, .left = payload.size };
}

static inline struct payload attr_payload(const struct nlattr *attr)
{
	return (struct payload){ attr + 1, attr->nla_len - sizeof(*attr) };
}

/* The next attribute that we know, or NULL at the end. The others are skipped. */
const struct nlattr *attrs_next(struct attrs *attrs);

#define attr_each(attr, attrs) for (const struct nlattr *(attr); ((attr) = attrs_next(attrs));)

/*
 * Calls @handle with the content of each entry of the table that @payload holds under
 * @table_type. Returns their number or a negative errno.
 */
int attrs_walk_table(struct payload payload, uint16_t table_type, reply_handler handle,
		     void *context);
