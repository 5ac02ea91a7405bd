#include "kernel/devlink.h"

#include <libmnl/libmnl.h>
#include <linux/devlink.h>

int devlink_decode_errors(struct payload payload, uint64_t *count)
{
	struct attrs reply = attrs_of(payload);

	if (!attrs_find(&reply, DEVLINK_ATTR_HEALTH_REPORTER))
		return -EBADMSG;

	struct attrs reporter = attrs_of(reply.value);

	if (!attrs_find(&reporter, DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT))
		return -EBADMSG;
	*count = attr_u64(&reporter);
	return reporter.err;
}

static int on_reporter(void *count, struct payload payload)
{
	return devlink_decode_errors(payload, count);
}

/* A dump would wait for every function in turn, and so behind any that is sick. */
int devlink_count_errors(struct netlink_stock *stock, const char *address, const char *reporter,
			 uint64_t *count)
{
	union request request = genl_request(DEVLINK_CMD_HEALTH_REPORTER_GET);

	mnl_attr_put_strz(&request.header, DEVLINK_ATTR_BUS_NAME, "pci");
	mnl_attr_put_strz(&request.header, DEVLINK_ATTR_DEV_NAME, address);
	mnl_attr_put_strz(&request.header, DEVLINK_ATTR_HEALTH_REPORTER_NAME, reporter);

	int err = genl_ask(stock, GENL_DEVLINK, &request, on_reporter, count);

	/* ENODEV is for a function without a devlink instance, and EINVAL for an unknown name. */
	return err == -ENODEV || err == -EINVAL ? -EOPNOTSUPP : err;
}
