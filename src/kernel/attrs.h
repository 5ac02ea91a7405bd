/*
 * Walks nldev attributes, checking each against one table before any getter sees it. All is inline:
 * through libmnl's getters, decoding a dump cost a quarter of what the kernel spent making it.
 */
#pragma once

#include <errno.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "kernel/netlink.h"

/* Newer than Linux 5.3, whose headers are the oldest that we build with. */
#define COUNTER_MASK_PID 2
#define CMD_RES_CTX_GET 22
#define CMD_STAT_GET_STATUS 24
#define ATTR_RES_CTX 86
#define ATTR_RES_CTX_ENTRY 87
#define ATTR_STAT_HWCOUNTER_DYNAMIC 95
#define ATTR_DRIVER_DETAILS 97
#define ATTR_RES_SUBTYPE 98
#define ATTR_PARENT_NAME 100
#define ATTR_TYPES 101

/* By type: the size of a number, one of these, or 0 for an attribute that we have no use for. */
enum {
	SHAPE_TEXT = 16,
	SHAPE_NESTED,
	SHAPE_STRUCT /* whose decoder checks its size */
};
extern const uint8_t attr_shapes[ATTR_TYPES];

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

static inline const char *attr_text(const struct nlattr *attr)
{
	return (const char *)(attr + 1);
}

static inline uint8_t attr_u8(const struct nlattr *attr)
{
	return *(const uint8_t *)(attr + 1);
}

static inline uint32_t attr_u32(const struct nlattr *attr)
{
	uint32_t value;

	memcpy(&value, attr + 1, sizeof(value));
	return value;
}

/* Only 4-byte alignment is assured. */
static inline uint64_t attr_u64(const struct nlattr *attr)
{
	uint64_t value;

	memcpy(&value, attr + 1, sizeof(value));
	return value;
}

static inline bool attr_has_shape(const struct nlattr *attr, unsigned shape)
{
	size_t size = attr_payload(attr).size;

	if (shape < SHAPE_TEXT)
		return size == shape;
	return shape != SHAPE_TEXT || (size && !attr_text(attr)[size - 1]);
}

/* The next attribute that we know, or NULL at the end. The others are skipped. */
static inline __attribute__((always_inline)) const struct nlattr *attrs_next(struct attrs *attrs)
{
	while (attrs->left >= sizeof(struct nlattr)) {
		const struct nlattr *attr = (const void *)attrs->at;
		size_t step = netlink_align(attr->nla_len);

		attrs->type = attr->nla_type & (uint16_t)NLA_TYPE_MASK;

		unsigned shape = attrs->type < ATTR_TYPES ? attr_shapes[attrs->type] : 0;

		if (attr->nla_len < sizeof(*attr) || step > attrs->left ||
		    (shape && !attr_has_shape(attr, shape)))
			break;
		attrs->at += step;
		attrs->left -= step;
		if (shape)
			return attr;
	}
	attrs->err = attrs->left ? -EBADMSG : 0;
	return NULL;
}

#define attr_each(attr, attrs) for (const struct nlattr *(attr); ((attr) = attrs_next(attrs));)

/* Calls @handle with the content of each entry of the table of @table_type in @payload. */
int attrs_walk_table(struct payload payload, uint16_t table_type, reply_handler handle,
		     void *context);
