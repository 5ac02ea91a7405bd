#include "job/discovery.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/text.h"
#include "job/explain.h"
#include "source/file.h"
#include "source/nldev.h"

#define MOST_DUMPS 4

struct discovery_job {
	struct job job;
	VEC(struct device_id) found;
	uint64_t signature, last_signature;
	size_t seen; /* selected or not */
	bool over_limit;

	int class; /* the folder or its error, during a run */
	bool is_live;
	size_t broken_entries;
	char broken_name[DEVICE_NAME_SIZE];
	int broken_error;
};

int device_each_port(const struct device_id *device, port_visitor visit, void *context)
{
	uint32_t last = device->last_port < LIMIT_PORTS ? device->last_port : LIMIT_PORTS + 1;
	int err = 0;

	for (uint32_t port = last ? 1 : 0; !err && port <= last; port++)
		err = visit(context, port);
	return err;
}

struct port_walk {
	port_visitor visit;
	void *context;
};

static int on_port_folder(void *context, const char *name)
{
	const struct port_walk *walk = context;
	uint64_t port;

	return text_to_u64(name, &port) && port <= UINT32_MAX
		       ? walk->visit(walk->context, (uint32_t)port)
		       : 0;
}

int device_list_ports(const struct device_id *device, int folder, port_visitor visit, void *context)
{
	if (device->has_netlink)
		return device_each_port(device, visit, context);
	return folder_list(folder, "ports", on_port_folder, &(struct port_walk){ visit, context });
}

struct port_search {
	const struct config *config;
	const char *device;
	bool any_wanted;
};

static int try_port(void *context, uint32_t port)
{
	struct port_search *search = context;

	search->any_wanted |= config_wants_port(search->config, search->device, port);
	return 0;
}

/* For a device that config_may_want_device() has let through. */
static int add_device(struct discovery_job *self, const struct device_id *device)
{
	struct port_search search = { &self->job.env->config, device->name, false };

	if (config_names_ports(search.config)) {
		int folder = device->has_netlink ? -1 : folder_open(self->class, device->name);
		int err = folder < 0 && !device->has_netlink
				  ? folder
				  : device_list_ports(device, folder, try_port, &search);

		if (folder >= 0)
			close(folder);
		if (!search.any_wanted)
			return is_shortage(err) ? err : 0;
	}
	if (self->found.count >= LIMIT_DEVICES) {
		self->over_limit = true;
		return 0;
	}
	self->signature += hash_mix(device->key, hash_text(device->name));
	return vec_add(&self->found, *device);
}

static int on_netlink_device(void *context, const struct nldev_device *found)
{
	struct discovery_job *self = context;
	struct device_id device = { hash_mix(0, found->index), true, true, found->index,
				    found->last_port,	       "" };

	self->seen++;
	text_copy(device.name, sizeof(device.name), found->name);
	return config_may_want_device(&self->job.env->config, device.name)
		       ? add_device(self, &device)
		       : 0;
}

static int on_class_entry(void *context, const char *name)
{
	struct discovery_job *self = context;
	struct device_id device = { .is_live = self->is_live };
	struct stat status;

	self->seen++;
	if (!config_may_want_device(&self->job.env->config, name))
		return 0;
	if (fstatat(self->class, name, &status, 0) != 0) {
		self->broken_entries++;
		self->broken_error = -errno;
		text_copy(self->broken_name, sizeof(self->broken_name), name);
		return 0;
	}
	if (!S_ISDIR(status.st_mode))
		return 0;
	/* sysfs gives each registration a new inode; a saved tree's inodes mean nothing. */
	device.key = self->is_live ? hash_mix(UINT64_MAX, status.st_ino) : hash_text(name);
	text_copy(device.name, sizeof(device.name), name);
	return add_device(self, &device);
}

static void forget(struct discovery_job *self)
{
	self->found.count = self->seen = self->broken_entries = 0;
	self->signature = 0;
	self->over_limit = false;
}

static int ask_netlink(struct discovery_job *self)
{
	struct netlink_stock *sockets = &self->job.env->sockets;
	struct netlink *socket = NULL;
	uint64_t before = self->last_signature;
	int err = netlink_take(sockets, &socket);

	/* The dump is no snapshot, so a change is believed only when two dumps agree. */
	for (unsigned dumps = 0; !err && dumps < MOST_DUMPS; dumps++) {
		forget(self);
		err = nldev_list_devices(socket, on_netlink_device, self);
		if (self->signature == before)
			break;
		before = self->signature;
	}
	netlink_give_back(sockets, socket);
	if (!err)
		netlink_stock_fill(sockets);
	return err;
}

/* Returns 0 if netlink has answered, -ENOENT if it was not to be asked, or its error. */
static int try_netlink(struct discovery_job *self)
{
	const struct env *env = self->job.env;

	if (env->config.sysfs_only)
		return -ENOENT;
	if (self->class >= 0)
		return self->is_live ? ask_netlink(self) : -ENOENT;

	/*
	 * A sysfs without the class has no RDMA core, and opening the socket would load one. Only
	 * where our own sysfs is missing or masked may netlink know more.
	 */
	int sys = env_open(env, "sys");
	bool is_masked = !*env_root(env) && !is_shortage(sys) && !folder_is_live(sys);

	if (sys >= 0)
		close(sys);
	return is_masked ? ask_netlink(self) : -ENOENT;
}

static void note_faults(const struct discovery_job *self, struct batch *batch, int netlink_error,
			int sysfs_error)
{
	const char *root = env_root(self->job.env);

	if (netlink_error && netlink_error != -ENOENT && self->seen)
		batch_note(batch, NOTE_FAULT,
			   "RDMA netlink fails (%s): reading sysfs alone, without owners",
			   error_text(netlink_error));
	if (self->broken_entries)
		batch_note(batch, NOTE_FAULT,
			   "dangling links in %s/" CLASS_FOLDER
			   ", such as %s (%s): mount all of /sys, not only that folder",
			   root, self->broken_name, error_text(self->broken_error));
	if (self->over_limit)
		batch_note(batch, NOTE_FAULT,
			   "more than the limit of %d devices: the rest are left out",
			   LIMIT_DEVICES);
	if (!self->found.count)
		batch_note(batch, NOTE_FAULT, "no RDMA device found (%s/" CLASS_FOLDER ": %s)",
			   root,
			   sysfs_error			       ? error_text(sysfs_error)
			   : self->seen > self->broken_entries ? "none is selected"
							       : "it has none");
}

static int by_name(const void *a, const void *b)
{
	return text_natural_order(((const struct device_id *)a)->name,
				  ((const struct device_id *)b)->name);
}

static void run(struct job *job)
{
	struct discovery_job *self = (struct discovery_job *)job;

	forget(self);
	self->class = env_open(job->env, CLASS_FOLDER);
	self->is_live = self->class >= 0 && folder_is_live(self->class);

	int netlink_error = try_netlink(self), sysfs_error = 0;

	/* In exclusive netns mode, a container's netlink lacks the devices of its host's sysfs. */
	if (netlink_error || !self->seen) {
		forget(self);
		sysfs_error = self->class < 0 ? self->class
					      : folder_list(self->class, ".", on_class_entry, self);
	}
	if (self->class >= 0)
		close(self->class);
	if (is_shortage(netlink_error) || is_shortage(sysfs_error))
		return;

	struct discovery_batch *batch = batch_new(BATCH_DISCOVERY, sizeof(*batch));

	if (!batch)
		return;
	vec_sort(&self->found, by_name);
	slice_copy(&batch->batch.arena, &batch->devices, &self->found);
	batch->signature = self->last_signature = self->signature;
	if (job->env->config.check)
		explain_host(&batch->batch, job->env, netlink_error,
			     self->found.count && self->found.at[0].has_netlink);
	note_faults(self, &batch->batch, netlink_error, sysfs_error);
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	struct discovery_job *self = (struct discovery_job *)job;

	vec_free(&self->found);
	free(self);
}

struct job *discovery_job_new(struct env *env)
{
	return env_new_job(env, sizeof(struct discovery_job), run, release);
}
