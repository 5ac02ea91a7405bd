/* A process as a member of groups: which group it belongs to, and what it adds to that. */
#pragma once

#include "derive/owners/usage.h"

#define KEY_KERNEL "_kernel"
#define KEY_UNKNOWN "_unknown"
#define KEY_NONE "_none"
#define KEY_OTHER "_other"

/* Is @key one of the four above? No process can give itself such a key. */
bool key_is_special(const char *key);
/* The key of the owner's group, in a batch or in @arena. NULL while a name is being looked up. */
const char *member_key(const struct owner *owner, enum grouping grouping, struct arena *arena);

void member_add_objects(struct entity *group, const struct res_count *count);
/* Adds the process's memory and its use of GPUs, whose indexes gather in *gpus. */
void member_add_process(struct entity *group, const struct usage *usage, const struct owner *owner,
			uint64_t *gpus);
void member_name_pod(struct entity *group, const struct owner *owner);
/* Labels a group of one process. */
void member_describe(struct entity *group, const struct owner *owner, uint64_t gpus);
