/*
 * Walks the attributes of a netlink reply, of any family. Each getter checks the size of what it
 * reads, and a mismatch ends the walk with -EBADMSG. All is inline: through libmnl's getters,
 * decoding a dump cost a quarter of what the kernel spent making it.
 */
#pragma once

#include <errno.h>
#include <linux/netlink.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A run of attributes in a reply. It lasts until the reply's handler returns. */
struct payload {
	const void *bytes;
	size_t size;
};

/* Returns 0, or a negative errno that ends the request. */
typedef int (*reply_handler)(void *context, struct payload payload);

/* Messages and attributes start on multiples of 4. */
static inline size_t netlink_align(size_t size)
{
	return (size + 3) & ~(size_t)3;
}

struct attrs {
	struct payload rest;
	uint16_t type;	      /* of the current attribute */
	struct payload value; /* likewise */
	int err;
};

static inline struct attrs attrs_of(struct payload payload)
{
	return (struct attrs){ .rest = payload };
}

/* Moves to the next attribute. Returns false at the end, or after a malformed one. */
static inline __attribute__((always_inline)) bool attrs_next(struct attrs *attrs)
{
	while (attrs->rest.size && !attrs->err) {
		const struct nlattr *attr = attrs->rest.bytes;
		size_t step = attrs->rest.size < sizeof(*attr) ? 0 : netlink_align(attr->nla_len);

		if (!step || attr->nla_len < sizeof(*attr) || step > attrs->rest.size) {
			attrs->err = -EBADMSG;
			break;
		}
		attrs->type = attr->nla_type & (uint16_t)NLA_TYPE_MASK;
		attrs->value = (struct payload){ attr + 1, attr->nla_len - sizeof(*attr) };
		attrs->rest =
			(struct payload){ (const char *)attr + step, attrs->rest.size - step };
		/* Type 0 is padding. */
		if (attrs->type)
			return true;
	}
	return false;
}

/* Copies the value, since only 4-byte alignment is assured. Returns @out. */
static inline void *attr_copy(struct attrs *attrs, void *out, size_t size)
{
	if (attrs->value.size == size)
		return memcpy(out, attrs->value.bytes, size);
	attrs->err = -EBADMSG;
	return out;
}

#define attr_u8(attrs) (*(uint8_t *)attr_copy(attrs, &(uint8_t){ 0 }, sizeof(uint8_t)))
#define attr_u16(attrs) (*(uint16_t *)attr_copy(attrs, &(uint16_t){ 0 }, sizeof(uint16_t)))
#define attr_u32(attrs) (*(uint32_t *)attr_copy(attrs, &(uint32_t){ 0 }, sizeof(uint32_t)))
#define attr_u64(attrs) (*(uint64_t *)attr_copy(attrs, &(uint64_t){ 0 }, sizeof(uint64_t)))

static inline const char *attr_text(struct attrs *attrs)
{
	const char *text = attrs->value.bytes;

	if (attrs->value.size && !text[attrs->value.size - 1])
		return text;
	attrs->err = -EBADMSG;
	return "";
}

/* Moves on to the next attribute of @type. Returns false if there is none. */
static inline bool attrs_find(struct attrs *attrs, uint16_t type)
{
	while (attrs_next(attrs))
		if (attrs->type == type)
			return true;
	return false;
}

/* Calls @handle with the content of each entry of the table of @table_type in @payload. */
static inline int attrs_walk_table(struct payload payload, uint16_t table_type,
				   reply_handler handle, void *context)
{
	struct attrs tables = attrs_of(payload);

	while (attrs_find(&tables, table_type)) {
		struct attrs entries = attrs_of(tables.value);

		while (attrs_next(&entries))
			entries.err = handle(context, entries.value);
		tables.err = entries.err;
	}
	return tables.err;
}
