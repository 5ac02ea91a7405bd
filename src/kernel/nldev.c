#include "kernel/nldev.h"

#include <libmnl/libmnl.h>

#include "base/text.h"

#define NLDEV_TYPE(command) ((uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command))

struct walk {
	counter_visitor counter;
	void *context;
};

union request nldev_device_request(uint16_t command, uint16_t flags, uint32_t device)
{
	union request request = netlink_request(NLDEV_TYPE(command), flags);

	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_DEV_INDEX, device);
	return request;
}

union request nldev_port_request(uint16_t command, uint32_t device, uint32_t port)
{
	union request request = nldev_device_request(command, 0, device);

	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	return request;
}

int nldev_decode_device(struct payload payload, struct nldev_device *out)
{
	struct attrs attrs = attrs_of(payload);
	bool has_index = false;

	*out = (struct nldev_device){ 0 };
	while (attrs_next(&attrs)) {
		if (attrs.type == RDMA_NLDEV_ATTR_DEV_INDEX) {
			out->index = attr_u32(&attrs);
			has_index = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_DEV_NAME) {
			out->name = attr_text(&attrs);
		} else if (attrs.type == ATTR_PARENT_NAME) {
			out->parent = attr_text(&attrs);
		} else if (attrs.type == RDMA_NLDEV_ATTR_PORT_INDEX) {
			out->last_port = attr_u32(&attrs);
		}
	}
	return has_index && out->name ? attrs.err : -EBADMSG;
}

int nldev_list_devices(struct netlink *socket, reply_handler handle, void *context)
{
	union request request = netlink_request(NLDEV_TYPE(RDMA_NLDEV_CMD_GET), NLM_F_DUMP);

	return netlink_ask(socket, &request, handle, context);
}

int nldev_decode_port(struct payload payload, struct nldev_port *out)
{
	struct attrs attrs = attrs_of(payload);
	bool has_state = false, has_phys_state = false;

	*out = (struct nldev_port){ 0 };
	while (attrs_next(&attrs)) {
		if (attrs.type == RDMA_NLDEV_ATTR_PORT_STATE) {
			out->state = attr_u8(&attrs);
			has_state = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_PORT_PHYS_STATE) {
			out->phys_state = attr_u8(&attrs);
			has_phys_state = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_LID) {
			out->lid = attr_u32(&attrs);
			out->has_lid = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_SM_LID) {
			out->sm_lid = attr_u32(&attrs);
		} else if (attrs.type == RDMA_NLDEV_ATTR_NDEV_NAME) {
			text_copy(out->netdev, sizeof(out->netdev), attr_text(&attrs));
		}
	}
	return has_state && has_phys_state ? attrs.err : -EBADMSG;
}

static int on_port(void *out, struct payload payload)
{
	return nldev_decode_port(payload, out);
}

int nldev_get_port(struct netlink *socket, uint32_t device, uint32_t port, struct nldev_port *out)
{
	union request request = nldev_port_request(RDMA_NLDEV_CMD_PORT_GET, device, port);

	return netlink_ask(socket, &request, on_port, out);
}

static int on_counter(void *context, struct payload entry)
{
	const struct walk *walk = context;
	struct attrs attrs = attrs_of(entry);
	struct nldev_counter counter = { 0 };

	while (attrs_next(&attrs)) {
		if (attrs.type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME ||
		    attrs.type == RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME) {
			counter.name = attr_text(&attrs);
		} else if (attrs.type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE ||
			   attrs.type == RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR) {
			counter.value = attr_u64(&attrs);
			counter.has_value = true;
		} else if (attrs.type == ATTR_STAT_HWCOUNTER_DYNAMIC) {
			counter.optional = true;
		}
	}
	return attrs.err || !counter.name ? -EBADMSG : walk->counter(walk->context, &counter);
}

/* A reply has one of the two tables, whose entries are alike: a name and a number. */
static int on_counters(void *walk, struct payload payload)
{
	int err = attrs_walk_table(payload, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, on_counter, walk);

	return err ? err : attrs_walk_table(payload, RDMA_NLDEV_ATTR_RES_SUMMARY, on_counter, walk);
}

int nldev_decode_counters(struct payload payload, counter_visitor visit, void *context)
{
	return on_counters(&(struct walk){ visit, context }, payload);
}

int nldev_get_counters(struct netlink *socket, uint32_t device, uint32_t port,
		       counter_visitor visit, void *context)
{
	union request request = nldev_port_request(RDMA_NLDEV_CMD_STAT_GET, device, port);

	return netlink_ask(socket, &request, on_counters, &(struct walk){ visit, context });
}

int nldev_list_counters(struct netlink *socket, uint32_t device, uint32_t port,
			counter_visitor visit, void *context)
{
	union request request = nldev_port_request(CMD_STAT_GET_STATUS, device, port);

	return netlink_ask(socket, &request, on_counters, &(struct walk){ visit, context });
}

int nldev_get_totals(struct netlink *socket, uint32_t device, counter_visitor visit, void *context)
{
	union request request = nldev_device_request(RDMA_NLDEV_CMD_RES_GET, 0, device);

	/* Only the single form heeds DRIVER_DETAILS, without which EFA's QPs are not counted. */
	mnl_attr_put_u8(&request.header, ATTR_DRIVER_DETAILS, 1);
	return netlink_ask(socket, &request, on_counters, &(struct walk){ visit, context });
}

static int on_bind_mode(void *out, struct payload payload)
{
	struct attrs attrs = attrs_of(payload);

	/* The mask comes in auto mode only. */
	*(bool *)out = attrs_find(&attrs, RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK) &&
		       attr_u32(&attrs) & COUNTER_MASK_PID;
	return attrs.err;
}

int nldev_binds_by_pid(struct netlink *socket, uint32_t device, uint32_t port, bool *out)
{
	union request request = nldev_port_request(RDMA_NLDEV_CMD_STAT_GET, device, port);

	*out = false;
	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_AUTO);
	return netlink_ask(socket, &request, on_bind_mode, out);
}
