#include "collect/names.h"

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
	table_free(&names->by_hash);
	pthread_mutex_destroy(&names->lock);
}

static const struct metric *describe(struct arena *arena, const char *name)
{
	const struct metric *ours = metric_find(name);

	if (ours && (ours->scope == SCOPE_COMMON || ours->scope == SCOPE_NETDEV))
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
		.unit = "",
		.help = "",
		.id = METRIC_COUNT,
		.kind = has_trait(name, TRAIT_GAUGE) ? METRIC_GAUGE : METRIC_COUNTER,
		.scope = SCOPE_KERNEL,
		.lean = standard && standard->lean,
		.is_error_counter = has_trait(name, TRAIT_ERRORS),
	};

	return arena->failed ? NULL : arena_copy(arena, &metric, sizeof(metric));
}

static int find_locked(struct names *names, const char *name, const struct metric **out)
{
	uint64_t hash = hash_text(name);

	if (!table_find(&names->by_hash, hash) &&
	    (names->by_hash.count >= LIMIT_NAMES || strlen(name) >= COUNTER_NAME_SIZE))
		return -E2BIG;

	struct name *entry = table_get(&names->by_hash, hash);

	if (entry && !entry->metric)
		entry->metric = describe(&names->arena, name);
	*out = entry ? entry->metric : NULL;
	return *out ? 0 : -ENOMEM;
}

int names_find(struct names *names, const char *name, const struct metric **out)
{
	pthread_mutex_lock(&names->lock);

	int err = find_locked(names, name, out);

	pthread_mutex_unlock(&names->lock);
	return err;
}
