/* A port's MTU, and the addresses by which a switch knows the port. None costs a command. */
#include <inttypes.h>

#include "collect/line.h"
#include "collect/port/ports.h"

static void add_guid(const struct input *in, struct batch *out, const struct link *link,
		     struct entity *port)
{
	const char *gid = env_line(in->env, out, CLASS_DIR "/%s/ports/%" PRIu32 "/gids/0",
				   in->device.name, link->port)
				  .text;
	const size_t guid_length = strlen("0000:0000:0000:0000");

	/* The first GID is the subnet's prefix, a colon and the GUID. */
	if (strlen(gid) == 2 * guid_length + 1 && strspn(gid + guid_length, "0:") <= guid_length)
		entity_add_text(port, "port_guid", gid + guid_length + 1);
}

/* An IPoIB netdev that is down shows a default in place of the MTU of its multicast group. */
static bool has_true_settings(const struct input *in, struct batch *out, const struct link *link,
			      int netdev)
{
	if (link_is_ethernet(link))
		return link_netdev_is_in_sysfs(link, in->env, out);
	return strcmp(line_read(out, netdev, "operstate").text, "down") != 0;
}

static void add_netdev(const struct input *in, struct batch *out, const struct link *link,
		       struct entity *port)
{
	int netdev = batch_check(out, env_open_netdev(in->env, link->netdev));

	if (has_true_settings(in, out, link, netdev)) {
		struct line mtu = line_read(out, netdev, "mtu");
		uint64_t bytes;

		/* EINVAL is the answer of a netdev that is being removed. */
		if (text_to_u64(mtu.text, &bytes))
			entity_add_gauge(port, PORT_MTU, (double)bytes);
		else if (!mtu.err || (is_unreadable(mtu.err) && mtu.err != -EINVAL))
			entity_add_unreadable(port, &metrics[PORT_MTU]);
		if (link_is_ethernet(link))
			entity_add_text(port, "mac", line_read(out, netdev, "address").text);
	}
	fd_close(netdev);
}

static int collect_settings(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;

	(void)state;
	vec_each(link, &ports->links) {
		if (link->role == ROLE_REPRESENTOR || link->role == ROLE_PLANE)
			continue;

		struct entity *port = batch_numbered(out, ENTITY_PORT, "port", link->port);

		if (link_is_infiniband(link))
			add_guid(in, out, link, port);
		if (link->netdev[0])
			add_netdev(in, out, link, port);
	}
	return 0;
}

static bool wants_settings(const struct config *config)
{
	return config->wanted[PORT_MTU] || config->judges_health;
}

const struct collector settings_collector = {
	.name = "its ports' settings",
	.per = PER_DEVICE,
	.cadence = CADENCE_BRISK,
	.after = &ports_collector,
	.is_wanted = wants_settings,
	.collect = collect_settings,
};
