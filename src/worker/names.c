#include "worker/names.h"

#include <string.h>

#include "base/ident.h"
#include "base/limits.h"
#include "tables/traits.h"

void names_init(struct names *names)
{
	*names = (struct names){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void names_free(struct names *names)
{
	arena_free(&names->arena);
	vec_free(&names->all);
	map_free(&names->by_hash);
	pthread_mutex_destroy(&names->lock);
}

static const struct metric *describe(struct arena *arena, const char *name)
{
	const struct metric *ours = metric_find(name);

	if (ours && (ours->scope == SCOPE_COMMON || ours->scope == SCOPE_PAUSE))
		return ours;

	const struct standard_counter *standard = trait_standard(name);
	char ident[IDENT_SIZE];

	if (ours)
		ident_make_other(ident, name);
	else
		ident_make(ident, name);
	arena->failed = false;

	struct metric metric = {
		.name = arena_text(arena, name),
		.escaped = strcmp(ident, name) == 0 ? NULL : arena_text(arena, ident),
		.name_length = strlen(name),
		.kind = trait_is_level(name) ? METRIC_GAUGE : METRIC_COUNTER,
		.scope = SCOPE_COMMON,
		.lean = standard && standard->lean,
		.trouble = trait_is_trouble(name),
	};

	return arena->failed ? NULL : arena_copy(arena, &metric, sizeof(metric));
}

static int find_locked(struct names *names, const char *name, const struct metric **out)
{
	uint64_t key = hash_text(name);

	/* Names of equal hash take the keys that follow. */
	for (uint64_t position; (position = map_get(&names->by_hash, key)); key++) {
		if (strcmp(names->all.at[position - 1]->name, name) == 0) {
			*out = names->all.at[position - 1];
			return 0;
		}
	}
	if (names->all.count >= LIMIT_NAMES || strlen(name) >= COUNTER_NAME_SIZE)
		return -E2BIG;

	const struct metric *metric = describe(&names->arena, name);

	if (!metric || vec_add(&names->all, metric))
		return -ENOMEM;
	if (map_put(&names->by_hash, key, names->all.count)) {
		names->all.count--;
		return -ENOMEM;
	}
	*out = metric;
	return 0;
}

int names_find(struct names *names, const char *name, const struct metric **out)
{
	pthread_mutex_lock(&names->lock);

	int err = find_locked(names, name, out);

	pthread_mutex_unlock(&names->lock);
	return err;
}
