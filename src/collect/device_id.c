#include "collect/device_id.h"

#include "base/text.h"
#include "kernel/file.h"

static int add_port_dir(void *ports, const char *name)
{
	uint64_t port;

	return text_to_u64(name, &port) && port <= UINT32_MAX ? vec_add((struct keys *)ports, port)
							      : 0;
}

int device_list_ports(const struct device_id *device, const struct config *config, int dir,
		      struct keys *out)
{
	*out = (struct keys){ 0 };

	int err = device->has_netlink ? 0 : dir_list(dir, "ports", add_port_dir, out);
	size_t kept = 0;

	/* A switch has only port 0. */
	for (uint32_t port = device->last_port ? 1 : 0;
	     device->has_netlink && !err && port <= device->last_port; port++)
		err = vec_add(out, port);
	vec_each(port, out)
		if (config_wants_port(config, device->name, (unsigned)*port))
			out->at[kept++] = *port;
	out->count = kept;
	return err;
}
