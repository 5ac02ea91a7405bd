#include "collect/port/switchdev.h"

#include <fnmatch.h>

#include "base/hash.h"
#include "collect/line.h"
#include "kernel/ethtool.h"
#include "kernel/nldev.h"
#include "kernel/sysfs.h"

/* Older kernels do not list representors among the function's netdevs, so ports also take turns. */
#define PROBES_PER_INTERVAL 4

/* An uplink is called p0 or p1; a representor pf0vf3, pf0sf1 or c1pf0. */
static bool is_uplink(struct dev_reader *reader, const char *netdev)
{
	if (reader->device.is_live)
		ethtool_await_rtnl();

	struct line name =
		env_line(reader->env, reader->out, "sys/class/net/%s/phys_port_name", netdev);

	return fnmatch("p[0-9]*", name.text, 0) == 0;
}

/* Returns false if there is no answer. Only netlink names the netdev. */
static bool query_port(struct dev_reader *reader, uint32_t port, struct nldev_port *answer)
{
	char text[64];

	if (reader->socket)
		return !batch_check(
			reader->out,
			nldev_get_port(reader->socket, reader->device.index, port, answer));
	return !dev_read(reader, port, ".", "state", NULL, text, sizeof(text)) &&
	       sysfs_parse_state(text, &answer->state);
}

/* Without a netdev to go by, a port is in use if it is up: the others always read as down. */
static void probe(struct vport *vport, struct dev_reader *reader)
{
	struct nldev_port answer = { 0 };

	if (!query_port(reader, vport->number, &answer))
		return;
	if (!answer.netdev[0])
		vport->role = port_state_is_up(answer.state) ? ROLE_REPRESENTOR : ROLE_NONE;
	else if (strcmp(answer.netdev, vport->netdev) != 0)
		vport->role = is_uplink(reader, answer.netdev) ? ROLE_UPLINK : ROLE_REPRESENTOR;
	if (!reader->out->arena.failed)
		memcpy(vport->netdev, answer.netdev, sizeof(vport->netdev));
}

static uint64_t hash_netdevs(struct dev_reader *reader)
{
	uint64_t hash = 0;

	listing_each(netdev, dev_list(reader, WHOLE_DEVICE, "device/net"))
		hash += hash_text(netdev);
	return hash;
}

static void probe_all(struct switchdev *self, struct dev_reader *reader)
{
	bool any_named = false;

	vec_each(vport, &self->vports) {
		probe(vport, reader);
		any_named |= vport->netdev[0];
	}
	self->uplink_netdev[0] = '\0';
	if (any_named)
		return;
	listing_each(netdev, dev_list(reader, WHOLE_DEVICE, "device/net"))
		if (!self->uplink_netdev[0] && is_uplink(reader, netdev))
			text_copy(self->uplink_netdev, NETDEV_NAME_SIZE, netdev);
}

void switchdev_scan(struct switchdev *self, struct dev_reader *reader, const struct keys *ports)
{
	self->vports.count = 0;
	vec_each(port, ports)
		batch_check(reader->out,
			    vec_add(&self->vports, (struct vport){ .number = (uint32_t)*port }));
	self->netdevs_hash = hash_netdevs(reader);
	probe_all(self, reader);
	self->next_probe_ns = now_ns() + reader->env->config.interval_ns / 2;
}

bool switchdev_update(struct switchdev *self, struct dev_reader *reader)
{
	/* A peak sampler runs many times in an interval. */
	if (now_ns() < self->next_probe_ns || !self->vports.count)
		return false;
	self->next_probe_ns = now_ns() + reader->env->config.interval_ns / 2;

	uint64_t hash = hash_netdevs(reader);
	bool has_changed = hash != self->netdevs_hash;

	if (has_changed || self->must_settle)
		probe_all(self, reader);
	else
		for (size_t i = 0; i < PROBES_PER_INTERVAL && i < self->vports.count; i++)
			probe(&self->vports.at[self->next_probe++ % self->vports.count], reader);
	self->must_settle = has_changed;
	self->netdevs_hash = hash;
	return true;
}

const struct vport *switchdev_last_uplink(const struct switchdev *self, struct dev_reader *reader)
{
	for (size_t i = self->vports.count; i--;)
		if (self->vports.at[i].role == ROLE_UPLINK)
			return &self->vports.at[i];
	if (!self->vports.count)
		return NULL;

	/* Where no netdev tells, it is the device's last port. */
	const struct vport *last = vec_last(&self->vports);

	if (reader->device.has_netlink)
		return last->number == reader->device.last_port ? last : NULL;
	return dev_has(reader, last->number + 1, ".", ".") ? NULL : last;
}
