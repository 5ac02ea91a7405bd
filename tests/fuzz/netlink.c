/* Netlink replies, through every decoder and on into a tally. */
#include "fuzz.h"
#include "job/tally.h"
#include "source/nldev.h"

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

static int on_resource(void *tally, const struct resource *resource)
{
	require(!resource->kernel_name || strlen(resource->kernel_name) <= UINT16_MAX);
	require(!resource->subtype || strlen(resource->subtype) <= UINT16_MAX);
	resource_walk_driver(resource, on_attribute, NULL);
	resource_walk_set(resource, on_bound_qp, NULL);
	nldev_decode_counters(resource->whole, on_counter, NULL);
	require(tally_add(tally, resource, OWNER_KERNEL) >= 0);
	return 0;
}

static int on_reply(void *context, struct payload payload)
{
	struct nldev_device device;
	struct nldev_port port;
	struct nldev_totals totals;

	(void)context;
	require(nldev_decode_device(payload, &device) || strlen(device.name) < payload.size);
	require(nldev_decode_port(payload, &port) || strlen(port.netdev) < sizeof(port.netdev));
	nldev_decode_totals(payload, &totals);
	nldev_decode_counters(payload, on_counter, NULL);
	for (enum resource_kind kind = RES_CTX; kind <= RES_SET; kind++) {
		struct tally tally = { 0 };
		int entries = resource_decode_list(payload, kind, on_resource, &tally);

		require(entries < 0 || tally.objects <= (size_t)entries);
		tally_free(&tally);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	require(netlink_unpack(data, size, 0, on_reply, NULL) <= 1);
	on_reply(NULL, (struct payload){ data, size });
	return 0;
}
