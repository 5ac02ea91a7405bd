#include "collect/res/owner.h"

#include "kernel/file.h"
#include "kernel/proc.h"

struct owner_finder owner_finder_begin(const struct input *in, struct batch *out)
{
	return (struct owner_finder){ in, out, proc_now_ticks(), .proc = NOT_OPENED };
}

void owner_finder_end(struct owner_finder *finder)
{
	if (finder->proc != NOT_OPENED && finder->proc < 0)
		batch_note(finder->out, NOTE_FAULT, "owners are unknown: %s/proc: %s",
			   env_root(finder->in->env),
			   finder->proc == -ESRCH ? "not of our PID namespace"
						  : error_text(finder->proc));
	fd_close(finder->proc);
	table_free(&finder->threads);
}

static owner_id read_owner(struct owner_finder *finder, uint32_t tid)
{
	struct proc_status status;
	struct proc_stat thread, process;

	if (finder->proc == NOT_OPENED)
		finder->proc = env_open_proc(finder->in->env);

	int err = proc_read_status(finder->proc, tid, &status);

	/* The thread's stat comes last: its start time shows that the id was not reused. */
	if (!err && status.tgid != tid)
		err = proc_read_stat(finder->proc, status.tgid, &process);
	if (!err)
		err = proc_read_stat(finder->proc, tid, &thread);
	if (err) {
		batch_check(finder->out, err);
		return OWNER_UNKNOWN;
	}
	if (status.tgid == tid)
		process = thread;
	if (thread.start_ticks > finder->began_ticks || proc_is_zombie(&process))
		return OWNER_UNKNOWN;
	return owner_of(status.tgid, process.start_ticks);
}

static owner_id owner_of_thread(struct owner_finder *finder, uint32_t tid)
{
	struct owned_object *thread = table_get(&finder->threads, tid);

	finder->out->arena.failed |= !thread;
	if (thread && !thread->owner)
		thread->owner = read_owner(finder, tid);
	return thread ? thread->owner : OWNER_UNKNOWN;
}

struct owned_object owner_find(struct owner_finder *finder, const struct resource *resource,
			       const struct owned_object *earlier,
			       const struct owned_object *parent)
{
	uint32_t tid = resource->tid;

	if (resource->kernel_name)
		return (struct owned_object){ resource->id, OWNER_KERNEL, 0 };
	/* A thread whose process is already known needs no read of /proc, which could block. */
	if (tid && earlier && earlier->tid == tid)
		return (struct owned_object){ resource->id, earlier->owner, tid };
	if (tid && parent && parent->tid == tid)
		return (struct owned_object){ resource->id, parent->owner, tid };

	owner_id owner = tid ? owner_of_thread(finder, tid) : OWNER_UNKNOWN;

	if (owner != OWNER_UNKNOWN)
		return (struct owned_object){ resource->id, owner, tid };

	const struct owned_object *hint = earlier && owner_pid(earlier->owner) ? earlier : parent;

	/* A child can keep the objects of a process that is gone, whose pid is now another's. */
	if (hint && owner_pid(hint->owner) &&
	    owner_of_thread(finder, owner_pid(hint->owner)) == hint->owner)
		owner = hint->owner;
	return (struct owned_object){ resource->id, owner, 0 };
}
