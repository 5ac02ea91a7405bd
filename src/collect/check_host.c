#include "collect/check_host.h"

#include <unistd.h>

#include "kernel/proc.h"

static void explain_netlink(struct batch *batch, const struct env *env, int error, bool is_used)
{
	if (is_used) {
		batch_note(batch, NOTE_FACT, "RDMA netlink answers");
	} else if (env->config.sysfs_only) {
		batch_note(
			batch, NOTE_GAP,
			"netlink is not used, so there are no owners, totals or optional counters");
		batch_note(batch, NOTE_REMEDY, "leave out --source sysfs");
	} else if (!error) {
		batch_note(batch, NOTE_GAP,
			   "RDMA netlink answers, but shows no selected device in this network "
			   "namespace");
		batch_note(batch, NOTE_REMEDY,
			   "load the adapter's driver; in a container, use the host's network "
			   "namespace");
	} else if (error != -ENOENT) {
		batch_note(batch, NOTE_GAP,
			   "RDMA netlink fails (%s), so there are no owners or totals",
			   error_text(error));
		batch_note(batch, NOTE_REMEDY,
			   "run `modprobe ib_core`; in a sandbox, allow AF_NETLINK sockets");
	} else if (*env_root(env)) {
		batch_note(batch, NOTE_GAP,
			   "netlink is not used: %s/" CLASS_DIR
			   " is not a live sysfs, so there are no owners",
			   env_root(env));
		batch_note(batch, NOTE_REMEDY,
			   "for a live host, leave out --root or mount its /sys there");
	} else {
		batch_note(batch, NOTE_GAP,
			   "no RDMA netlink: the kernel's RDMA core is not loaded");
		batch_note(batch, NOTE_REMEDY,
			   "load the adapter's driver, such as `modprobe mlx5_ib`");
	}
}

static void explain_owners(struct batch *batch, const struct env *env)
{
	int proc = env_open_proc(env);
	struct proc_status status;

	if (proc < 0) {
		batch_note(
			batch, NOTE_GAP,
			"owners are not visible: %s/proc is missing, or not of our PID namespace",
			env_root(env));
		batch_note(batch, NOTE_REMEDY,
			   "share the host's PID namespace (--pid=host, hostPID: true) and "
			   "mount its /proc there");
		return;
	}
	if (!proc_in_first_pid_namespace(proc)) {
		batch_note(
			batch, NOTE_GAP,
			"owners outside this PID namespace are not visible, and count as _unknown");
		batch_note(batch, NOTE_REMEDY,
			   "share the host's PID namespace (--pid=host, hostPID: true)");
	} else if (proc_read_status(proc, 1, &status)) {
		/* Pid 1 is always there, so not seeing it is the work of hidepid. */
		batch_note(batch, NOTE_GAP,
			   "other users' processes are hidden (hidepid), and count as _unknown");
		batch_note(batch, NOTE_REMEDY,
			   "run as root, or as a member of the group in /proc's gid= option");
	} else {
		batch_note(
			batch, NOTE_FACT,
			"owners are visible: the host's PID namespace, and no hidepid in the way");
	}
	close(proc);
}

void check_host(struct batch *batch, const struct env *env, int netlink_error, bool has_netlink)
{
	batch_note(batch, NOTE_HEADING, "This host");
	explain_netlink(batch, env, netlink_error, has_netlink);
	if (has_netlink)
		explain_owners(batch, env);
}
