#include "job/attribution.h"

#include <unistd.h>

#include "base/failure.h"
#include "source/proc.h"

void attribution_begin(struct attribution *self)
{
	self->began_ticks = proc_now_ticks();
}

static int read_owner(struct attribution *self, uint32_t tid, owner_id *out)
{
	struct proc_status status;
	struct proc_stat thread, process;

	if (!self->tried_proc) {
		self->tried_proc = true;
		self->proc = env_open_proc(self->env);
		self->proc_error = self->proc < 0 ? self->proc : 0;
	}

	int err = self->proc < 0 ? self->proc : proc_read_status(self->proc, tid, &status);

	/* The thread's comes last: if it is older than the dump, all three were of one task. */
	if (!err && status.tgid != tid)
		err = proc_read_stat(self->proc, status.tgid, &process);
	if (!err)
		err = proc_read_stat(self->proc, tid, &thread);
	if (err)
		return err;
	if (status.tgid == tid)
		process = thread;
	if (thread.start_ticks > self->began_ticks ||
	    (process.state == 'Z' && process.threads <= 1))
		return -ESRCH;
	*out = owner_of(status.tgid, process.start_ticks);
	return 0;
}

static int owner_of_thread(struct attribution *self, uint32_t tid, owner_id *out)
{
	*out = map_get(&self->threads, tid);
	if (*out)
		return 0;
	*out = OWNER_UNKNOWN;

	int err = read_owner(self, tid, out);

	return is_shortage(err) ? err : map_put(&self->threads, tid, *out);
}

/* Contexts and PDs are looked up by id alone. A QP's number is reused, so its PD goes with it. */
static uint64_t key_of(const struct resource *resource)
{
	return resource->kind <= RES_PD ? resource->id
					: (uint64_t)resource->parent << 32 | resource->id;
}

static owner_id owner_of_parent(const struct attribution *self, const struct resource *resource)
{
	if (!(resource->has & HAS_PARENT))
		return 0;
	return map_get(&self->known[resource_parent_kind(resource->kind)], resource->parent);
}

int attribution_find(struct attribution *self, const struct resource *resource, owner_id *out)
{
	*out = resource->kernel_name ? OWNER_KERNEL : OWNER_UNKNOWN;
	if (resource->kernel_name)
		return 0;

	int err = resource->tid ? owner_of_thread(self, resource->tid, out) : 0;

	if (err || *out != OWNER_UNKNOWN || resource->kind > RES_QP)
		return err;

	owner_id candidate = map_get(&self->known[resource->kind], key_of(resource));
	owner_id living;

	if (!candidate)
		candidate = owner_of_parent(self, resource);
	if (!candidate)
		return 0;
	/* A child can keep the objects of a process that is gone, whose pid is now another's. */
	err = owner_of_thread(self, owner_pid(candidate), &living);
	if (!err && living == candidate)
		*out = candidate;
	return err;
}

int attribution_learn(struct attribution *self, const struct resource *resource, owner_id *out)
{
	int err = attribution_find(self, resource, out);

	if (err || !owner_pid(*out) || !(resource->has & HAS_ID))
		return err;
	/* Of 100,000 QPs hardly any need remembering, because their PD tells the same. */
	if (resource->kind > RES_PD && owner_of_parent(self, resource) == *out)
		return 0;
	return map_put(&self->learned, key_of(resource), *out);
}

void attribution_finish_list(struct attribution *self, enum resource_kind kind, bool complete)
{
	map_free(complete ? &self->known[kind] : &self->learned);
	if (complete)
		self->known[kind] = self->learned;
	self->learned = (struct map){ 0 };
}

void attribution_end(struct attribution *self)
{
	if (self->tried_proc && self->proc >= 0)
		close(self->proc);
	self->tried_proc = false;
	map_free(&self->threads);
}

void attribution_free(struct attribution *self)
{
	for (size_t kind = 0; kind < LENGTH(self->known); kind++)
		map_free(&self->known[kind]);
}
