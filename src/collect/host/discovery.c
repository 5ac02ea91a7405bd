/* Finds the selected devices. It sends no command to any of them. */
#include "collect/host/discovery.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "collect/host/check_host.h"
#include "kernel/file.h"
#include "kernel/nldev.h"

#define MOST_DUMPS 4

/* One run. */
struct discovery {
	struct env *env;
	struct batch *out;
	int class; /* the directory, or its error */
	bool is_live;

	uint64_t signature;
	size_t seen; /* selected or not */
	size_t broken_entries;
	struct keys unselected;
};

static bool has_selected_port(const struct discovery *self, const struct device_id *device)
{
	int dir = device->has_netlink ? -ENOENT : dir_open(self->class, device->name);
	struct keys ports = device_list_ports(device, &self->env->config, dir, &self->out->arena);

	fd_close(dir);
	return ports.count;
}

/* For a device that config_may_want_device() has let through. */
static void add_device(struct discovery *self, const struct device_id *device)
{
	if (config_names_ports(&self->env->config) && !has_selected_port(self, device))
		return;
	if (self->out->devices.count >= LIMIT_DEVICES) {
		batch_note(self->out, NOTE_FAULT,
			   "more than the limit of %d devices: the rest are left out",
			   LIMIT_DEVICES);
		return;
	}
	/* In a saved tree the key is the name's hash, and the two alone would cancel out. */
	self->signature += hash_mix(hash_mix(0, device->key), hash_text(device->name));
	arena_add(&self->out->arena, &self->out->devices, *device);
}

static int on_netlink_device(void *context, struct payload reply)
{
	struct discovery *self = context;
	struct nldev_device found;
	int err = nldev_decode_device(reply, &found);

	if (err)
		return err;

	struct device_id device = { hash_mix(0, found.index), true, true, found.index,
				    .last_port = found.last_port };

	self->seen++;
	text_copy(device.name, sizeof(device.name), found.name);
	text_copy(device.parent, sizeof(device.parent), found.parent ? found.parent : "");
	if (config_may_want_device(&self->env->config, device.name))
		add_device(self, &device);
	else
		arena_add(&self->out->arena, &self->unselected, device.key);
	return 0;
}

static void add_class_entry(struct discovery *self, const char *name)
{
	struct device_id device = { .is_live = self->is_live };
	struct stat status;

	self->seen++;
	if (!config_may_want_device(&self->env->config, name))
		return;
	if (fstatat(self->class, name, &status, 0) != 0) {
		int err = batch_check(self->out, -errno);

		if (!self->broken_entries++)
			batch_note(self->out, NOTE_FAULT,
				   "dangling links in %s/" CLASS_DIR
				   ", such as %s (%s): mount all of /sys, not only that directory",
				   env_root(self->env), name, error_text(err));
		return;
	}
	if (!S_ISDIR(status.st_mode))
		return;
	/* sysfs gives each registration a new inode; a saved tree's inodes mean nothing. */
	device.key = self->is_live ? hash_mix(UINT64_MAX, status.st_ino) : hash_text(name);
	text_copy(device.name, sizeof(device.name), name);
	add_device(self, &device);
}

static void forget(struct discovery *self)
{
	self->out->devices.count = self->out->notes.count = self->unselected.count = self->seen = 0;
	self->signature = 0;
}

static int ask_netlink(struct discovery *self, struct netlink **socket, uint64_t before)
{
	int err = *socket ? 0 : netlink_open_for_small_rounds(socket);

	/* The dump is no snapshot, so a change is believed only when two dumps agree. */
	for (unsigned dumps = 0; !err && dumps < MOST_DUMPS; dumps++) {
		forget(self);
		err = nldev_list_devices(*socket, on_netlink_device, self);
		if (self->signature == before)
			break;
		before = self->signature;
	}
	if (!err)
		netlink_stock_fill(&self->env->sockets);
	return err;
}

static void open_class(struct discovery *self)
{
	if (self->class != NOT_OPENED)
		return;
	self->class = batch_check(self->out, env_open(self->env, CLASS_DIR));
	self->is_live = dir_is_live(self->class);
}

static bool should_ask_netlink(struct discovery *self)
{
	open_class(self);
	if (self->env->config.sysfs_only || self->class >= 0)
		return !self->env->config.sysfs_only && self->is_live;

	/*
	 * A sysfs without the class has no RDMA core, and opening the socket would load one. Only
	 * where our own sysfs is missing or masked may netlink know more.
	 */
	int sys = batch_check(self->out, env_open(self->env, "sys"));
	bool is_masked = !*env_root(self->env) && !self->out->arena.failed && !dir_is_live(sys);

	fd_close(sys);
	return is_masked;
}

static void note_faults(const struct discovery *self, int netlink_error, int sysfs_error)
{
	struct batch *batch = self->out;

	if (netlink_error && netlink_error != -ENOENT && self->seen)
		batch_note(batch, NOTE_FAULT,
			   "RDMA netlink fails (%s): reading sysfs alone, without owners",
			   error_text(netlink_error));
	if (!batch->devices.count && !expectations_allow_none(&self->env->config.expected))
		batch_note(batch, NOTE_FAULT, "no RDMA device found (%s/" CLASS_DIR ": %s)",
			   env_root(self->env),
			   sysfs_error			       ? error_text(sysfs_error)
			   : self->seen > self->broken_entries ? "none is selected"
							       : "it has none");
}

/* Going over to sysfs, or to no devices at all, would restart every series of the owners. */
static bool last_list_stands(const struct batch *last, int netlink_error, int sysfs_error)
{
	if (!last || !last->devices.count || now_ns() > last->finished_ns + LONGEST_STAND_IN_NS)
		return false;

	int err = last->devices.at[0].has_netlink ? netlink_error : sysfs_error;

	return err && err != -ENOENT;
}

static int collect_devices(void *state, const struct input *in, struct batch *out)
{
	const struct batch *last = in->previous;
	struct discovery_batch *batch = (struct discovery_batch *)out;
	struct discovery self = { in->env, out, .class = NOT_OPENED };
	bool netlink_worked = last && last->devices.count && last->devices.at[0].has_netlink;
	int netlink_error = -ENOENT, sysfs_error = 0;

	if (netlink_worked || should_ask_netlink(&self))
		netlink_error =
			batch_check(out, ask_netlink(&self, state, last ? last->signature : 0));
	/* In exclusive netns mode, a container's netlink lacks the devices of its host's sysfs. */
	if (netlink_error || !self.seen) {
		forget(&self);
		open_class(&self);

		struct listing class = dir_list(&out->arena, self.class, ".");

		sysfs_error = class.err;
		listing_each(name, class)
			add_class_entry(&self, name);
	}
	fd_close(self.class);
	if (last_list_stands(in->previous, netlink_error, sysfs_error)) {
		int err = sysfs_error ? sysfs_error : netlink_error;

		batch_note(out, NOTE_FAULT, "cannot list the devices (%s): using the last list",
			   error_text(err));
		return err;
	}
	out->signature = self.signature;
	batch->is_partial = self.broken_entries || (sysfs_error && sysfs_error != -ENOENT);
	batch->unselected = self.unselected;
	keys_sort(&batch->unselected);
	if (in->config->check)
		check_host(out, in->env, netlink_error,
			   out->devices.count && out->devices.at[0].has_netlink);
	note_faults(&self, netlink_error, sysfs_error);
	return 0;
}

static void free_socket(void *state)
{
	netlink_close(*(struct netlink **)state);
}

const struct collector discovery_collector = {
	.name = "the list of devices",
	.per = PER_HOST,
	.state_size = sizeof(struct netlink *),
	.batch_size = sizeof(struct discovery_batch),
	.collect = collect_devices,
	.free = free_socket,
};
