/* Netlink replies, through every decoder and on into the counts by owner. */
#include "collect/res/res_count.h"
#include "fuzz.h"
#include "kernel/devlink.h"
#include "kernel/link_reports.h"
#include "kernel/nldev.h"

static int on_counter(void *context, const struct nldev_counter *counter)
{
	(void)context;
	require(strlen(counter->name) <= UINT16_MAX);
	return 0;
}

static int on_attribute(void *context, const struct driver_attribute *attribute)
{
	(void)context;
	require(strlen(attribute->key) <= UINT16_MAX);
	require(attribute->type == DRIVER_TEXT ? strlen(attribute->text) <= UINT16_MAX
					       : attribute->bits % 32 == 0);
	return 0;
}

static int on_bound_qp(void *context, const struct resource *qp)
{
	(void)context;
	require(qp->kind == RES_QP);
	return 0;
}

static int on_resource(void *counter, const struct resource *resource)
{
	struct endpoint local, peer;
	char address[ENDPOINT_TEXT_SIZE];

	require(!resource->kernel_name || strlen(resource->kernel_name) <= UINT16_MAX);
	require(!resource->subtype || strlen(resource->subtype) <= UINT16_MAX);
	resource_walk_driver(resource, on_attribute, NULL);
	resource_decode_list(resource->whole, RES_QP, on_bound_qp, NULL);
	nldev_decode_counters(resource->whole, on_counter, NULL);
	resource_decode_endpoints(resource, &local, &peer);
	require((peer.family == AF_UNSPEC) == !*endpoint_text(&peer, address));
	require(res_counter_add(counter, resource, OWNER_KERNEL, OWNER_KERNEL) >= 0);
	return 0;
}

static int on_reply(void *context, struct payload payload)
{
	struct nldev_device device;
	struct nldev_port port;

	(void)context;
	require(nldev_decode_device(payload, &device) || strlen(device.name) < payload.size);
	require(nldev_decode_port(payload, &port) || strlen(port.netdev) < sizeof(port.netdev));
	nldev_decode_counters(payload, on_counter, NULL);
	devlink_decode_errors(payload, &(uint64_t){ 0 });
	for (enum link_count count = 0; count < LINK_COUNTS; count++)
		link_report_decode(payload, count, &(struct link_report){ 0 });
	for (enum resource_kind kind = RES_CTX; kind <= RES_COUNTER; kind++) {
		struct res_counter counter = { .kind = kind };

		resource_decode_list(payload, kind, on_resource, &counter);
		require(counter.objects <= payload.size / 4);
		res_counter_free(&counter);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct nlmsghdr request = { .nlmsg_flags = size % 2 ? NLM_F_DUMP : 0 };

	require(netlink_unpack((struct payload){ data, size }, &request, size % 3 ? 0 : 4, on_reply,
			       NULL) <= 1);
	on_reply(NULL, (struct payload){ data, size });
	return 0;
}
