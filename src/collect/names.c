#include "collect/names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/ident.h"
#include "base/limits.h"
#include "tables/traits.h"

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
	bool is_version = fnmatch(VERSION_PREFIX "[0-9]*", name, 0) == 0;
	char ident[IDENT_SIZE];

	if (ours)
		ident_make_other(ident, name);
	else
		ident_make(ident, name);
	arena->failed = false;

	struct metric metric = {
		.name = arena_text(arena, name),
		.ident = arena_text(arena, ident),
		.name_length = strlen(name),
		.unit = "",
		.help = "",
		.id = METRIC_COUNT,
		.kind = is_version || has_trait(name, TRAIT_GAUGE) ? METRIC_GAUGE : METRIC_COUNTER,
		.scope = SCOPE_KERNEL,
		.link_error = link_error_find(name),
		.flags = (standard ? standard->flags : 0) |
			 (has_trait(name, TRAIT_LEAN) ? LEAN : 0) |
			 (has_trait(name, TRAIT_ERRORS) ? ERRORS : 0) |
			 (is_version ? VERSION_GAUGE : 0) |
			 (strcmp(ident, name) != 0 ? ODD_NAME : 0),
	};

	return arena->failed ? NULL : arena_copy(arena, &metric, sizeof(metric));
}

int names_find(struct names *names, const char *name, const struct metric **out)
{
	uint64_t hash = hash_text(name);

	pthread_mutex_lock(&names->lock);

	bool may_add = names->by_hash.count < LIMIT_NAMES && strlen(name) < COUNTER_NAME_SIZE;
	struct name *entry =
		may_add ? table_get(&names->by_hash, hash) : table_find(&names->by_hash, hash);

	if (entry && !entry->metric)
		entry->metric = describe(&names->arena, name);
	*out = entry ? entry->metric : NULL;
	pthread_mutex_unlock(&names->lock);
	return *out ? 0 : entry || may_add ? -ENOMEM : -E2BIG;
}
