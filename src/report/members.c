#include "report/members.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

bool key_is_special(const char *key)
{
	return key[0] == '_' && (strcmp(key, KEY_KERNEL) == 0 || strcmp(key, KEY_UNKNOWN) == 0 ||
				 strcmp(key, KEY_NONE) == 0 || strcmp(key, KEY_OTHER) == 0);
}

static const char *find_text(const void *batch, uint64_t key)
{
	const struct texts_batch *texts = batch;
	const struct keyed_text *found = texts ? find_keyed(&texts->texts, key) : NULL;

	return found ? found->text : NULL;
}

/* NULL until NSS has answered: a number that later turns into a name would be a stray series. */
static const char *user_of(const struct scene *scene, const struct process *process,
			   char buffer[MEMBER_KEY_SIZE])
{
	const char *name = find_text(scene->latest[BATCH_USERS], process->status.uid);

	text_put_u64(buffer, process->status.uid);
	return !name || *name ? name : buffer;
}

const char *member_key(const struct scene *scene, enum grouping grouping, owner_id owner,
		       char buffer[MEMBER_KEY_SIZE])
{
	const struct process *process = scene_process(scene, owner);

	if (!process)
		return owner == OWNER_KERNEL ? KEY_KERNEL : KEY_UNKNOWN;
	if (grouping == BY_PID) {
		text_put_u64(buffer, owner_pid(owner));
		return buffer;
	}
	if (grouping != BY_NAME && grouping != BY_USER) {
		const char *id = grouping == BY_JOB   ? process->job
				 : grouping == BY_POD ? process->pod
						      : process->cgroup;

		return *id ? id : KEY_NONE;
	}

	const char *name =
		grouping == BY_NAME ? process->stat.name : user_of(scene, process, buffer);

	if (!name || !key_is_special(name))
		return name ? name : KEY_UNKNOWN;
	/* Longer than any name that a process can take. */
	snprintf(buffer, MEMBER_KEY_SIZE, "%.8s (so named)", name);
	return buffer;
}

void member_describe(struct entity *entity, struct report *report, const struct scene *scene,
		     const struct process *process, uint64_t gpus)
{
	char buffer[MEMBER_KEY_SIZE];
	const char *user = user_of(scene, process, buffer);

	add_number(entity, "pid", LABEL_UNSIGNED, owner_pid(process->owner));
	/* Even an empty name is one. */
	add_label(entity, (struct label){ .name = "name", .text = process->stat.name });
	add_number(entity, "uid", LABEL_UNSIGNED, process->status.uid);
	add_text(entity, "user", user ? arena_text(&report->arena, user) : NULL);
	add_text(entity, "job", process->job);
	add_text(entity, "pod", process->pod);
	add_text(entity, "cgroup", process->cgroup);
	if (!process->is_alive || !scene_fresh(scene, BATCH_PROCESSES))
		return;
	add_text(entity, "state",
		 arena_text(&report->arena, (char[]){ process->stat.state, '\0' }));
	add_number(entity, "nice", LABEL_SIGNED, (uint64_t)process->stat.nice);
	add_text(entity, "cmdline", find_text(scene_fresh(scene, BATCH_CMDLINES), process->owner));
	if (gpus)
		add_number(entity, "gpu_indexes", LABEL_INDEXES, gpus);
}
