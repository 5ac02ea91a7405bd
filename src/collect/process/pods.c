#include "collect/process/pods.h"

#include <libgen.h>
#include <limits.h>

#include "collect/process/process.h"
#include "kernel/file.h"

#define LINKS_DIR "var/log/containers"

/* @target ends in NAMESPACE_NAME_UID/CONTAINER/N.log. None of the three can hold an underscore. */
static void add_pod(struct pods_batch *batch, char *target)
{
	struct arena *arena = &batch->batch.arena;
	char *rest = basename(dirname(dirname(target)));
	const char *namespace_name = strsep(&rest, "_"), *name = strsep(&rest, "_");

	if (rest && *namespace_name && *name)
		arena_add(arena, &batch->pods,
			  (struct pod){ arena_text(arena, rest), arena_text(arena, name),
					arena_text(arena, namespace_name) });
}

static int collect_pods(void *state, const struct input *in, struct batch *out)
{
	struct pods_batch *batch = (struct pods_batch *)out;
	int dir = env_open(in->env, LINKS_DIR);
	struct listing links = dir_list(&out->arena, dir, ".");
	char target[PATH_MAX];

	(void)state;
	listing_each(link, links)
		if (!batch_check(out, file_read_link(dir, link, target, sizeof(target))))
			add_pod(batch, target);
	fd_close(dir);
	vec_sort(&batch->pods, pod_compare);
	/* Without the names a pod still has its UID, but a namespace has nothing. */
	if (links.err && config_groups_by(in->config, BY_NAMESPACE))
		batch_note(out, NOTE_FAULT,
			   "the namespaces of pods are unknown: %s/" LINKS_DIR ": %s",
			   env_root(in->env), error_text(links.err));
	return links.err;
}

static bool wants_pods(const struct config *config)
{
	return config->wants_owners &&
	       (describes_processes(config) || config_groups_by(config, BY_POD) ||
		config_groups_by(config, BY_NAMESPACE));
}

const struct collector pods_collector = {
	.name = "the names of pods",
	.per = PER_HOST,
	.batch_size = sizeof(struct pods_batch),
	.is_wanted = wants_pods,
	.collect = collect_pods,
};
