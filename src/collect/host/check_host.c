#include "collect/host/check_host.h"

#include "kernel/file.h"
#include "kernel/proc.h"

#define SHARE_PIDS "share the host's PID namespace (--pid=host, hostPID: true)"

/* Without a @remedy, @text is a fact and no gap. */
static void explain(struct batch *batch, const char *text, const char *remedy)
{
	batch_add_note(batch, remedy ? NOTE_GAP : NOTE_FACT, text);
	if (remedy)
		batch_add_note(batch, NOTE_REMEDY, remedy);
}

static void explain_no_netlink(struct batch *batch, const struct env *env, int error)
{
	struct arena *arena = &batch->arena;

	if (env->config.sysfs_only)
		explain(batch,
			"netlink is not used, so there are no owners, totals or optional counters",
			"leave out --source sysfs");
	else if (!error)
		explain(batch,
			"RDMA netlink answers, but shows no selected device in this network "
			"namespace",
			"load the adapter's driver; in a container, use the host's network "
			"namespace");
	else if (error != -ENOENT)
		explain(batch,
			arena_printf(arena,
				     "RDMA netlink fails (%s), so there are no owners or totals",
				     error_text(error)),
			"run `modprobe ib_core`; in a sandbox, allow AF_NETLINK sockets");
	else if (*env_root(env))
		explain(batch,
			arena_printf(arena,
				     "netlink is not used: %s/" CLASS_DIR
				     " is not a live sysfs, so there are no owners",
				     env_root(env)),
			"for a live host, leave out --root or mount its /sys there");
	else
		explain(batch, "no RDMA netlink: the kernel's RDMA core is not loaded",
			"load the adapter's driver, such as `modprobe mlx5_ib`");
}

static void explain_owners(struct batch *batch, const struct env *env)
{
	int proc = env_open_proc(env);
	struct proc_status status;

	explain(batch, "RDMA netlink answers", NULL);
	if (proc < 0)
		explain(batch,
			arena_printf(&batch->arena,
				     "owners are not visible: %s/proc is missing, or not of our "
				     "PID namespace",
				     env_root(env)),
			SHARE_PIDS " and mount its /proc there");
	else if (!proc_in_first_pid_namespace(proc))
		explain(batch,
			"owners outside this PID namespace are not visible, and count as _unknown",
			SHARE_PIDS);
	else if (proc_read_status(proc, 1, &status)) /* Pid 1 is always there, but for hidepid. */
		explain(batch, "other users' processes are hidden (hidepid), and count as _unknown",
			"run as root, or as a member of the group in /proc's gid= option");
	else
		explain(batch,
			"owners are visible: the host's PID namespace, and no hidepid in the way",
			NULL);
	fd_close(proc);
}

void check_host(struct batch *batch, const struct env *env, int netlink_error, bool has_netlink)
{
	batch_note(batch, NOTE_HEADING, "This host");
	if (has_netlink)
		explain_owners(batch, env);
	else
		explain_no_netlink(batch, env, netlink_error);
}
