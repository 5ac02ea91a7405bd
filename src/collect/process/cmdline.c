/* A process's command line. */
#include "collect/process/process.h"
#include "kernel/file.h"

static int collect_cmdline(void *state, const struct input *in, struct batch *out)
{
	uint32_t pid = owner_pid(in->key);
	int proc = env_open(in->env, "proc");
	char text[CMDLINE_SIZE];
	struct proc_stat stat;

	(void)state;
	/* The start time comes last, to prove that the pid was still this process's. */
	if (!batch_check(out, proc_read_cmdline(proc, pid, text, sizeof(text))) &&
	    !batch_check(out, proc_read_stat(proc, pid, &stat)) &&
	    owner_of(pid, stat.start_ticks) == in->key)
		((struct text_batch *)out)->text = arena_text(&out->arena, text);
	fd_close(proc);
	return 0;
}

const struct collector cmdline_collector = {
	.name = "its command line",
	.per = PER_PROCESS,
	.patience_ns = LOOKUP_PATIENCE_NS,
	.batch_size = sizeof(struct text_batch),
	.is_wanted = describes_processes,
	.collect = collect_cmdline,
};
