/* Which group an owner belongs to, and how a process is described. */
#pragma once

#include "report/scene.h"

#define KEY_KERNEL "_kernel"
#define KEY_UNKNOWN "_unknown"
#define KEY_NONE "_none"
#define KEY_OTHER "_other"
#define MEMBER_KEY_SIZE 32
#define PROCESS_LABELS 11

/* Is it one of the four above? No process can make its own key be one. */
bool key_is_special(const char *key);
/* The result points into the scene's batches or to @buffer. */
const char *member_key(const struct scene *scene, enum grouping grouping, owner_id owner,
		       char buffer[MEMBER_KEY_SIZE]);
void member_describe(struct entity *entity, struct report *report, const struct scene *scene,
		     const struct process *process, uint64_t gpus);
