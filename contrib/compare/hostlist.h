/* Lists of hosts as Slurm writes them: "gpu[01-04,07],r[1-2]n[1-8],login". */
#pragma once

#include "base/arena.h"

NAMED_VEC(name_set, const char *);

/* Adds the hosts of @list, with their texts in @arena. Returns NULL, or what is wrong with it. */
const char *hostlist_expand(const char *list, struct name_set *hosts, struct arena *arena);

/* Puts the names in natural order, and drops those that repeat. */
void name_set_sort(struct name_set *names);
/* @names are sorted. */
bool name_set_has(const struct name_set *names, const char *name);
/* Sorts the names, and folds them. The text is in @arena. */
const char *hostlist_fold(struct name_set *names, struct arena *arena);
