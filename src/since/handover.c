#include "since/handover.h"

#include "kernel/file.h"
#include "since/since_text.h"
#include "since/stuck.h"

static void read_boot_id(const struct sched *sched, char id[BOOT_ID_SIZE])
{
	int dir = env_open(&sched->shared->env, "proc/sys/kernel/random");

	file_read_line(dir, "boot_id", id, BOOT_ID_SIZE);
	fd_close(dir);
}

int handover_take(const char *text, struct sched *sched, struct derive_state *derived)
{
	struct since *from = &derived->handover.from;
	char boot_id[BOOT_ID_SIZE];
	int err = since_parse(text, from, &derived->health.records);

	if (err)
		return err;
	read_boot_id(sched, boot_id);
	/* Where the boot's id cannot be read, a clock that has gone back still shows a reboot. */
	if (strcmp(from->boot_id, boot_id) == 0 && from->time_ns < now_ns())
		return stuck_inherit(&sched->poll, &from->stuck);
	since_free(from);
	records_free(&derived->health.records);
	return 0;
}

char *handover_give(const struct sched *sched, struct derive_state *derived)
{
	struct since *to = &derived->handover.to;

	read_boot_id(sched, to->boot_id);
	return stuck_list(&sched->poll, &to->stuck) ? NULL
						    : since_format(to, &derived->health.records);
}
