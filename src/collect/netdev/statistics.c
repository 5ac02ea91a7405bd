#include "collect/netdev/statistics.h"

#include <math.h>

#include "base/hash.h"
#include "tables/netdev_aliases.h"

struct statistics statistics_copy(const struct statistics *last, const char *netdev,
				  struct batch *out)
{
	struct statistics copy =
		last ? *last : (struct statistics){ .netdev_hash = hash_text(netdev) };

	if (last)
		arena_copy_items(&out->arena, &copy.used, &last->used);
	return copy;
}

static void use_if_known(struct statistics *self, uint32_t index, const ethtool_name name,
			 struct batch *out)
{
	struct statistic statistic = { .index = index, .rate = NAN };

	memcpy(statistic.name, name, sizeof(ethtool_name));
	if (strcmp(statistic.name, PROOF_OF_PORT_STATISTICS) == 0)
		arena_add(&out->arena, &self->used, statistic);
	for (size_t row = 0; row < netdev_alias_count; row++) {
		statistic.metric = netdev_alias_match(&netdev_aliases[row], statistic.name);
		statistic.is_per_priority = strchr(netdev_aliases[row].statistic, 'N');
		if (statistic.metric)
			arena_add(&out->arena, &self->used, statistic);
	}
}

/* Keeps the last value of each statistic that is where it was. */
static int list_names(struct statistics *self, const char *netdev, uint32_t count,
		      struct batch *out)
{
	struct statistics listed = { self->netdev_hash, .count = count };
	ethtool_name *names = arena_alloc(&out->arena, count * sizeof(*names));
	int err = !count ? 0 : names ? ethtool_list_statistics(netdev, count, names) : -ENOMEM;

	for (uint32_t i = 0; !err && i < listed.count; i++)
		use_if_known(&listed, i, names[i], out);
	if (err)
		return err;

	bool is_same = listed.count == self->count && listed.used.count == self->used.count;

	for (size_t i = 0; is_same && i < listed.used.count; i++)
		is_same = listed.used.at[i].metric == self->used.at[i].metric &&
			  listed.used.at[i].index == self->used.at[i].index;
	if (!is_same)
		*self = listed;
	return 0;
}

/* Counting the names costs commands too, so the last count is tried first. */
int statistics_name(struct statistics *self, const char *netdev, struct batch *out)
{
	uint32_t count = self->count;
	int err = count ? list_names(self, netdev, count, out) : -EAGAIN;

	if (err != -EAGAIN)
		return err;
	err = ethtool_count_statistics(netdev, &count);
	return err ? err : list_names(self, netdev, count, out);
}

/* mlx5 lists only the priorities that have PFC, so one that jumps may have become another. */
static bool may_have_moved(const struct statistics *self, const uint64_t *values)
{
	vec_each(statistic, &self->used) {
		uint64_t value = values[statistic->index];

		if (value < statistic->value || (statistic->is_per_priority &&
						 statistic->rate == 0 && value > statistic->value))
			return true;
	}
	return false;
}

static int read_values(struct statistics *self, const char *netdev, struct batch *out)
{
	uint32_t count = self->count;
	uint64_t *values = arena_alloc(&out->arena, count * sizeof(*values));
	int err = values ? ethtool_read_statistics(netdev, count, values) : -ENOMEM;
	uint64_t read_ns = now_ns();

	if (err == -EAGAIN || (!err && may_have_moved(self, values))) {
		int listing_err = statistics_name(self, netdev, out);

		err = listing_err ? listing_err : self->count != count ? -EAGAIN : err;
	}
	if (err)
		return err;
	vec_each(statistic, &self->used) {
		uint64_t value = values[statistic->index];

		statistic->rate = self->read_ns && value >= statistic->value
					  ? (double)(value - statistic->value) /
						    ns_to_seconds(read_ns - self->read_ns)
					  : NAN;
		statistic->value = value;
	}
	self->read_ns = read_ns;
	return 0;
}

int statistics_read(struct statistics *self, const char *netdev, struct batch *out)
{
	int err = read_values(self, netdev, out);

	/* The names have just been renewed. */
	return err == -EAGAIN && self->used.count ? read_values(self, netdev, out) : err;
}

bool statistics_are_counted(const struct statistics *self)
{
	bool needs_proof = false, any_moved = false;

	vec_each(statistic, &self->used) {
		needs_proof |= !statistic->metric;
		any_moved |= statistic->value != 0;
	}
	return any_moved || !needs_proof;
}
