#include "collect/device_id.h"

#include "base/text.h"
#include "kernel/file.h"

struct port_walk {
	port_visitor visit;
	void *context;
};

static int on_port_dir(void *context, const char *name)
{
	const struct port_walk *walk = context;
	uint64_t port;

	return text_to_u64(name, &port) && port <= UINT32_MAX
		       ? walk->visit(walk->context, (uint32_t)port)
		       : 0;
}

int device_list_ports(const struct device_id *device, int dir, port_visitor visit, void *context)
{
	uint32_t last = device->last_port < LIMIT_PORTS ? device->last_port : LIMIT_PORTS + 1;
	int err = 0;

	if (!device->has_netlink)
		return dir < 0 ? dir
			       : dir_list(dir, "ports", on_port_dir,
					  &(struct port_walk){ visit, context });
	/* A switch has only port 0. */
	for (uint32_t port = last ? 1 : 0; !err && port <= last; port++)
		err = visit(context, port);
	return err;
}
