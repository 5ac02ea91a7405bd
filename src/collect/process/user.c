/* A user's name, through NSS. */
#include <pwd.h>

#include "collect/process/process.h"

/* A directory server serves the whole cluster, so SlowInterval does not shorten this. */
#define NAME_LIFETIME_NS (300 * SECOND_NS)
#define RETRY_NS (30 * SECOND_NS)
#define ENTRY_SIZE 16384

static int collect_user(void *state, const struct input *in, struct batch *out)
{
	const struct text_batch *previous = (const void *)in->previous;
	char buffer[ENTRY_SIZE], number[NUMBER_SIZE];
	struct passwd entry, *found = NULL;
	int err = -getpwuid_r((uid_t)in->key, &entry, buffer, sizeof(buffer), &found);
	const char *name = previous ? previous->text : NULL;

	(void)state;
	text_put_u64(number, in->key);
	/*
	 * A directory server that is down must not turn a name into a number, and so into a new
	 * series. Besides 0, these errors are how NSS modules say "no such user".
	 */
	if (found)
		name = found->pw_name;
	else if (!name && (!err || err == -ENOENT || err == -ESRCH))
		name = number;
	((struct text_batch *)out)->text = name ? arena_text(&out->arena, name) : NULL;
	out->period_ns = batch_check(out, err) ? RETRY_NS : NAME_LIFETIME_NS;
	return 0;
}

static bool wants_users(const struct config *config)
{
	/* The notification of exceeded retries names users. */
	return describes_processes(config) || config_groups_by(config, BY_USER) ||
	       config_groups_by(config, BY_JOB) || config_wants(config, RETRIES_EXCEEDED, TIMEOUTS);
}

const struct collector user_collector = {
	.name = "its name from NSS",
	.per = PER_USER,
	.patience_ns = LOOKUP_PATIENCE_NS,
	.batch_size = sizeof(struct text_batch),
	.is_wanted = wants_users,
	.collect = collect_user,
};
