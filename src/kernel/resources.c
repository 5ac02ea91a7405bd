#include "kernel/resources.h"

#include <libmnl/libmnl.h>

#include "kernel/nldev.h"

/* An entry too large for a round makes the kernel send empty tables for ever. */
#define MOST_EMPTY_ROUNDS 8

static const struct {
	uint16_t command, table, id, parent;
} kinds[] = {
	[RES_CTX] = { CMD_RES_CTX_GET, ATTR_RES_CTX, RDMA_NLDEV_ATTR_RES_CTXN, 0 },
	[RES_PD] = { RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD, RDMA_NLDEV_ATTR_RES_PDN,
		     RDMA_NLDEV_ATTR_RES_CTXN },
	[RES_CQ] = { RDMA_NLDEV_CMD_RES_CQ_GET, RDMA_NLDEV_ATTR_RES_CQ, RDMA_NLDEV_ATTR_RES_CQN,
		     RDMA_NLDEV_ATTR_RES_CTXN },
	[RES_MR] = { RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR, RDMA_NLDEV_ATTR_RES_MRN,
		     RDMA_NLDEV_ATTR_RES_PDN },
	[RES_QP] = { RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_LQPN,
		     RDMA_NLDEV_ATTR_RES_PDN },
	[RES_CM_ID] = { RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID,
			RDMA_NLDEV_ATTR_RES_LQPN, 0 },
	[RES_COUNTER] = { RDMA_NLDEV_CMD_STAT_GET, RDMA_NLDEV_ATTR_STAT_COUNTER,
			  RDMA_NLDEV_ATTR_STAT_COUNTER_ID, 0 },
};

struct walk {
	enum resource_kind kind;
	resource_visitor visit;
	void *context;
	unsigned empty_rounds; /* in a row, and the one being read */
};

static unsigned decode_field(struct resource *out, struct attrs *attrs)
{
	if (attrs->type == kinds[out->kind].id) {
		out->id = attr_u32(attrs);
		return HAS_ID;
	}
	if (attrs->type == kinds[out->kind].parent) {
		out->parent = attr_u32(attrs);
		return HAS_PARENT;
	}
	switch (attrs->type) {
	case RDMA_NLDEV_ATTR_PORT_INDEX:
		out->port = attr_u32(attrs);
		return HAS_PORT;
	case RDMA_NLDEV_ATTR_RES_RQPN:
		out->rqpn = attr_u32(attrs);
		return HAS_RQPN;
	case RDMA_NLDEV_ATTR_RES_RQ_PSN:
		out->rq_psn = attr_u32(attrs);
		return HAS_RQ_PSN;
	case RDMA_NLDEV_ATTR_RES_SQ_PSN:
		out->sq_psn = attr_u32(attrs);
		return HAS_SQ_PSN;
	case RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE:
		out->migration = attr_u8(attrs);
		return HAS_MIGRATION;
	case RDMA_NLDEV_ATTR_RES_TYPE: /* mlx5 sends a second one, which wins */
		out->type = attr_u8(attrs);
		return HAS_TYPE;
	case RDMA_NLDEV_ATTR_RES_STATE:
		out->state = attr_u8(attrs);
		return HAS_STATE;
	case RDMA_NLDEV_ATTR_RES_PID:
		out->tid = attr_u32(attrs);
		return 0;
	case RDMA_NLDEV_ATTR_RES_KERN_NAME:
		out->kernel_name = attr_text(attrs);
		return 0;
	case RDMA_NLDEV_ATTR_RES_MRLEN:
		out->length = attr_u64(attrs);
		return 0;
	case RDMA_NLDEV_ATTR_RES_USECNT:
		out->users = attr_u64(attrs);
		return 0;
	case RDMA_NLDEV_ATTR_STAT_MODE:
		out->is_automatic = attr_u32(attrs) == RDMA_COUNTER_MODE_AUTO;
		return 0;
	case ATTR_RES_SUBTYPE:
		out->subtype = attr_text(attrs);
		return 0;
	case RDMA_NLDEV_ATTR_DRIVER:
		out->driver = attrs->value;
		return 0;
	default:
		return 0;
	}
}

static int on_entry(void *context, struct payload entry)
{
	struct walk *walk = context;
	struct attrs attrs = attrs_of(entry);
	struct resource resource = { .kind = walk->kind, .whole = entry };

	walk->empty_rounds = 0;
	while (attrs_next(&attrs)) {
		unsigned field = decode_field(&resource, &attrs);

		resource.has |= field;
	}
	return attrs.err ? attrs.err : walk->visit(walk->context, &resource);
}

int resource_decode_list(struct payload payload, enum resource_kind kind, resource_visitor visit,
			 void *context)
{
	return attrs_walk_table(payload, kinds[kind].table, on_entry,
				&(struct walk){ kind, visit, context, 0 });
}

static int on_round(void *context, struct payload payload)
{
	struct walk *walk = context;

	if (++walk->empty_rounds > MOST_EMPTY_ROUNDS)
		return -EMSGSIZE;
	return attrs_walk_table(payload, kinds[walk->kind].table, on_entry, walk);
}

int resource_list(struct netlink *socket, uint32_t device, enum resource_kind kind,
		  resource_visitor visit, void *context)
{
	/* No port is named, since new QPs have none. */
	union request request = nldev_device_request(kinds[kind].command, NLM_F_DUMP, device);

	/* Without DRIVER_DETAILS, EFA's QPs are hidden. STAT_GET refuses it on an older kernel. */
	if (kind == RES_COUNTER)
		mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
	else
		mnl_attr_put_u8(&request.header, ATTR_DRIVER_DETAILS, 1);

	int err =
		netlink_ask(socket, &request, on_round, &(struct walk){ kind, visit, context, 0 });

	/* Kernels before 5.14 cannot list contexts, which only ever help to find an owner. */
	return kind == RES_CTX && err == -EINVAL ? 0 : err;
}

int resource_get_qp(struct netlink *socket, uint32_t device, uint32_t port, uint32_t lqpn,
		    resource_visitor visit, void *context)
{
	union request request = nldev_port_request(RDMA_NLDEV_CMD_RES_QP_GET, device, port);

	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_RES_LQPN, lqpn);
	return netlink_ask(socket, &request, on_entry, &(struct walk){ RES_QP, visit, context, 0 });
}

/* Returns false for an attribute that is no value. */
static bool decode_value(struct driver_attribute *out, struct attrs *attrs)
{
	bool is_signed = attrs->type == RDMA_NLDEV_ATTR_DRIVER_S32 ||
			 attrs->type == RDMA_NLDEV_ATTR_DRIVER_S64;

	out->type = is_signed ? DRIVER_SIGNED : DRIVER_UNSIGNED;
	switch (attrs->type) {
	case RDMA_NLDEV_ATTR_DRIVER_STRING:
		out->type = DRIVER_TEXT;
		out->text = attr_text(attrs);
		return true;
	case RDMA_NLDEV_ATTR_DRIVER_S32:
	case RDMA_NLDEV_ATTR_DRIVER_U32:
		out->bits = 32;
		out->number = attr_u32(attrs);
		if (is_signed)
			out->number = (uint64_t)(int64_t)(int32_t)out->number;
		return true;
	case RDMA_NLDEV_ATTR_DRIVER_S64:
	case RDMA_NLDEV_ATTR_DRIVER_U64:
		out->bits = 64;
		out->number = attr_u64(attrs);
		return true;
	default:
		return false;
	}
}

/* The table is a flat run of key, optional print type, value. */
int resource_walk_driver(const struct resource *resource, attribute_visitor visit, void *context)
{
	struct attrs attrs = attrs_of(resource->driver);
	struct driver_attribute attribute = { 0 };

	while (attrs_next(&attrs)) {
		if (!attribute.key) {
			if (attrs.type == RDMA_NLDEV_ATTR_DRIVER_STRING)
				attribute.key = attr_text(&attrs);
		} else if (attrs.type == RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE) {
			attribute.hex = attr_u8(&attrs) == RDMA_NLDEV_PRINT_TYPE_HEX;
		} else if (decode_value(&attribute, &attrs)) {
			int err = attrs.err ? attrs.err : visit(context, &attribute);

			if (err)
				return err;
			attribute = (struct driver_attribute){ 0 };
		}
	}
	return attrs.err;
}

int resource_decode_endpoints(const struct resource *cm_id, struct endpoint *local,
			      struct endpoint *peer)
{
	struct attrs attrs = attrs_of(cm_id->whole);

	*local = *peer = (struct endpoint){ .family = AF_UNSPEC };
	while (attrs_next(&attrs)) {
		if (attrs.type == RDMA_NLDEV_ATTR_RES_SRC_ADDR)
			*local = endpoint_decode(attrs.value);
		else if (attrs.type == RDMA_NLDEV_ATTR_RES_DST_ADDR)
			*peer = endpoint_decode(attrs.value);
	}
	return attrs.err;
}
