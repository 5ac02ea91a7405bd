#include "collect/device_id.h"

#include "base/text.h"
#include "kernel/file.h"

struct keys device_list_ports(const struct device_id *device, const struct config *config, int dir,
			      struct arena *arena)
{
	struct keys ports = { 0 };
	uint64_t port;

	if (device->has_netlink) {
		/* A switch has only port 0. */
		for (port = device->last_port ? 1 : 0; port <= device->last_port; port++)
			if (config_wants_port(config, device->name, (unsigned)port))
				arena_add(arena, &ports, port);
		return ports;
	}
	listing_each(name, dir_list(arena, dir, "ports"))
		if (text_to_u64(name, &port) && port <= UINT32_MAX &&
		    config_wants_port(config, device->name, (unsigned)port))
			arena_add(arena, &ports, port);
	return ports;
}
