#include "collect/port/gids.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "collect/line.h"
#include "collect/port/ports.h"
#include "kernel/file.h"

/* The kernel has cached the table, which fills from the lowest free entry. */
#define LONGEST_GAP 64
#define MOST_GIDS 1024

static bool is_routable(const struct in6_addr *gid)
{
	if (IN6_IS_ADDR_V4MAPPED(gid))
		return gid->s6_addr[12] != 169 || gid->s6_addr[13] != 254;
	return !IN6_IS_ADDR_LINKLOCAL(gid);
}

/* An entry that is not in use gives zeros, or on some kernels one of these errors. */
static const char *read_entry(struct entity *port, struct batch *out, int dir, const char *table,
			      uint32_t index)
{
	struct line line = line_read(out, dir, "%s/%" PRIu32, table, index);

	if (is_unreadable(line.err) && line.err != -EINVAL && line.err != -EAGAIN &&
	    !port->unreadable.count)
		entity_add_unreadable(port, &metrics[PORT_GID_INDEX]);
	return line.text;
}

/* Returns false if the table cannot be read, or shows no support for RoCE v2. */
static bool search(struct entity *port, struct batch *out, int dir, struct port_gid *found)
{
	bool has_v2 = false;

	for (uint32_t index = 0, gap = 0; index < MOST_GIDS && gap < LONGEST_GAP && !found->is_ipv4;
	     index++) {
		const char *text = read_entry(port, out, dir, "gids", index);
		struct in6_addr gid;

		if (inet_pton(AF_INET6, text, &gid) != 1 || IN6_IS_ADDR_UNSPECIFIED(&gid)) {
			gap++;
			continue;
		}
		gap = 0;
		text = read_entry(port, out, dir, "gid_attrs/types", index);
		if (strcmp(text, "RoCE v2") != 0)
			continue;
		has_v2 = true;
		if (is_routable(&gid) && (!found->is_routable || IN6_IS_ADDR_V4MAPPED(&gid)))
			*found = (struct port_gid){ found->port, true, IN6_IS_ADDR_V4MAPPED(&gid),
						    index };
	}
	return has_v2 && !port->unreadable.count;
}

static int collect_gids(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;
	bool has_ethernet = false;

	(void)state;
	vec_each(each, &ports->links) {
		struct port_gid gid = { .port = each->port };

		has_ethernet |= link_is_ethernet(each);
		if (!link_is_ethernet(each) || each->role == ROLE_REPRESENTOR)
			continue;

		int dir = batch_check(out, env_open_port(in->env, in->device.name, each->port));
		struct entity *port = batch_numbered(out, ENTITY_PORT, "port", gid.port);

		if (search(port, out, dir, &gid))
			arena_add(&out->arena, &((struct gids_batch *)out)->ports, gid);
		fd_close(dir);
		if (gid.is_routable)
			entity_add_gauge(port, PORT_GID_INDEX, gid.index);
	}
	if (!has_ethernet)
		out->period_ns = cadence_ns(in->config, CADENCE_ONCE);
	return 0;
}

static bool wants_gids(const struct config *config)
{
	return config->wanted[PORT_GID_INDEX];
}

const struct collector gids_collector = {
	.name = "its GIDs",
	.per = PER_DEVICE,
	.cadence = CADENCE_BRISK,
	.after = &ports_collector,
	.batch_size = sizeof(struct gids_batch),
	.is_wanted = wants_gids,
	.collect = collect_gids,
};
