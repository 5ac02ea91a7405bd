#include "kernel/nldev.h"

#include "base/text.h"
#include "kernel/attrs.h"

#define PORT_REQUEST(command, device, port, ...)                                                   \
	(&(struct request){ command,                                                               \
			    false,                                                                 \
			    { { RDMA_NLDEV_ATTR_DEV_INDEX, 4, device },                            \
			      { RDMA_NLDEV_ATTR_PORT_INDEX, 4, port },                             \
			      __VA_ARGS__ } })

/* A caller's visitor, of whichever kind the request has. */
struct walk {
	device_visitor device;
	counter_visitor counter;
	total_visitor total;
	void *context;
};

int nldev_decode_device(struct payload payload, struct nldev_device *out)
{
	struct attrs attrs = attrs_of(payload);
	bool has_index = false;

	*out = (struct nldev_device){ 0 };
	attr_each(attr, &attrs) {
		if (attrs.type == RDMA_NLDEV_ATTR_DEV_INDEX) {
			out->index = attr_u32(attr);
			has_index = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_DEV_NAME) {
			out->name = attr_text(attr);
		} else if (attrs.type == ATTR_PARENT_NAME) {
			out->parent = attr_text(attr);
		} else if (attrs.type == RDMA_NLDEV_ATTR_PORT_INDEX) {
			out->last_port = attr_u32(attr);
		}
	}
	return has_index && out->name ? attrs.err : -EBADMSG;
}

static int on_device(void *context, struct payload payload)
{
	const struct walk *walk = context;
	struct nldev_device device;
	int err = nldev_decode_device(payload, &device);

	return err ? err : walk->device(walk->context, &device);
}

int nldev_list_devices(struct netlink *socket, device_visitor visit, void *context)
{
	return netlink_ask(socket, &(struct request){ .command = RDMA_NLDEV_CMD_GET, .dump = true },
			   on_device, &(struct walk){ .device = visit, .context = context });
}

int nldev_decode_port(struct payload payload, struct nldev_port *out)
{
	struct attrs attrs = attrs_of(payload);
	bool has_state = false, has_phys_state = false;

	*out = (struct nldev_port){ 0 };
	attr_each(attr, &attrs) {
		if (attrs.type == RDMA_NLDEV_ATTR_PORT_STATE) {
			out->state = attr_u8(attr);
			has_state = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_PORT_PHYS_STATE) {
			out->phys_state = attr_u8(attr);
			has_phys_state = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_LID) {
			out->lid = attr_u32(attr);
			out->has_lid = true;
		} else if (attrs.type == RDMA_NLDEV_ATTR_NDEV_NAME) {
			text_copy(out->netdev, sizeof(out->netdev), attr_text(attr));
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
	return netlink_ask(socket, PORT_REQUEST(RDMA_NLDEV_CMD_PORT_GET, device, port, { 0 }),
			   on_port, out);
}

static int on_counter(void *context, struct payload entry)
{
	const struct walk *walk = context;
	struct attrs attrs = attrs_of(entry);
	struct nldev_counter counter = { 0 };

	attr_each(attr, &attrs) {
		if (attrs.type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME) {
			counter.name = attr_text(attr);
		} else if (attrs.type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE) {
			counter.value = attr_u64(attr);
			counter.has_value = true;
		} else if (attrs.type == ATTR_STAT_HWCOUNTER_DYNAMIC) {
			counter.optional = true;
		}
	}
	return attrs.err || !counter.name ? -EBADMSG : walk->counter(walk->context, &counter);
}

static int on_counters(void *walk, struct payload payload)
{
	return attrs_walk_table(payload, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, on_counter, walk);
}

int nldev_decode_counters(struct payload payload, counter_visitor visit, void *context)
{
	return on_counters(&(struct walk){ .counter = visit, .context = context }, payload);
}

int nldev_get_counters(struct netlink *socket, uint32_t device, uint32_t port,
		       counter_visitor visit, void *context)
{
	return netlink_ask(socket, PORT_REQUEST(RDMA_NLDEV_CMD_STAT_GET, device, port, { 0 }),
			   on_counters, &(struct walk){ .counter = visit, .context = context });
}

int nldev_list_counters(struct netlink *socket, uint32_t device, uint32_t port,
			counter_visitor visit, void *context)
{
	return netlink_ask(socket, PORT_REQUEST(CMD_STAT_GET_STATUS, device, port, { 0 }),
			   on_counters, &(struct walk){ .counter = visit, .context = context });
}

static int on_total(void *context, struct payload entry)
{
	const struct walk *walk = context;
	struct attrs attrs = attrs_of(entry);
	const struct nlattr *name = NULL, *count = NULL;

	attr_each(attr, &attrs) {
		if (attrs.type == RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME)
			name = attr;
		else if (attrs.type == RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR)
			count = attr;
	}
	if (attrs.err || !name || !count)
		return -EBADMSG;
	return walk->total(walk->context, attr_text(name), attr_u64(count));
}

static int on_totals(void *walk, struct payload payload)
{
	return attrs_walk_table(payload, RDMA_NLDEV_ATTR_RES_SUMMARY, on_total, walk);
}

int nldev_decode_totals(struct payload payload, total_visitor visit, void *context)
{
	return on_totals(&(struct walk){ .total = visit, .context = context }, payload);
}

int nldev_get_totals(struct netlink *socket, uint32_t device, total_visitor visit, void *context)
{
	/* Only the single form heeds DRIVER_DETAILS, without which EFA's QPs are not counted. */
	struct request request = {
		.command = RDMA_NLDEV_CMD_RES_GET,
		.attrs = { { RDMA_NLDEV_ATTR_DEV_INDEX, 4, device },
			   { ATTR_DRIVER_DETAILS, 1, 1 } },
	};

	return netlink_ask(socket, &request, on_totals,
			   &(struct walk){ .total = visit, .context = context });
}

static int on_bind_mode(void *out, struct payload payload)
{
	struct attrs attrs = attrs_of(payload);

	/* The mask comes in auto mode only. */
	attr_each(attr, &attrs)
		if (attrs.type == RDMA_NLDEV_ATTR_STAT_AUTO_MODE_MASK)
			*(bool *)out = attr_u32(attr) & COUNTER_MASK_PID;
	return attrs.err;
}

int nldev_binds_by_pid(struct netlink *socket, uint32_t device, uint32_t port, bool *out)
{
	*out = false;
	return netlink_ask(socket,
			   PORT_REQUEST(RDMA_NLDEV_CMD_STAT_GET, device, port,
					{ RDMA_NLDEV_ATTR_STAT_RES, 4, RDMA_NLDEV_ATTR_RES_QP },
					{ RDMA_NLDEV_ATTR_STAT_MODE, 4, RDMA_COUNTER_MODE_AUTO }),
			   on_bind_mode, out);
}
