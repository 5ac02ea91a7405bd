#include "collect/netdev/statistics.h"

#include <math.h>

#include "base/hash.h"
#include "kernel/file.h"
#include "tables/netdev_aliases.h"

/* Statistics can change places without changing in number. */
#define NAMES_LIFETIME_NS (60 * SECOND_NS)
/* mlx5 lists only the priorities that have PFC, so one that moves may have become another. */
#define MOVING_NAMES_LIFETIME_NS (10 * SECOND_NS)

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
static int list_names(struct statistics *self, int socket, const char *netdev, bool knows_count,
		      struct batch *out)
{
	struct statistics listed = { self->netdev_hash, self->count, .named_ns = now_ns() };
	int err = knows_count ? 0 : ethtool_count_statistics(socket, netdev, &listed.count);
	ethtool_name *names = err ? NULL : arena_alloc(&out->arena, listed.count * sizeof(*names));

	if (!err && listed.count)
		err = names ? ethtool_list_statistics(socket, netdev, listed.count, names)
			    : -ENOMEM;
	for (uint32_t i = 0; !err && i < listed.count; i++)
		use_if_known(&listed, i, names[i], out);
	if (err)
		return err;

	bool is_same = listed.count == self->count && listed.used.count == self->used.count;

	for (size_t i = 0; is_same && i < listed.used.count; i++)
		is_same = listed.used.at[i].metric == self->used.at[i].metric &&
			  listed.used.at[i].index == self->used.at[i].index;
	self->named_ns = listed.named_ns;
	if (!is_same)
		*self = listed;
	return 0;
}

int statistics_name(struct statistics *self, const char *netdev, struct batch *out)
{
	if (self->named_ns && now_ns() < self->named_ns + NAMES_LIFETIME_NS)
		return 0;

	int socket = ethtool_open();
	int err = socket < 0 ? socket : list_names(self, socket, netdev, false, out);

	fd_close(socket);
	return err;
}

static bool may_have_moved(const struct statistics *self, const uint64_t *values)
{
	bool names_are_old = now_ns() >= self->named_ns + MOVING_NAMES_LIFETIME_NS;

	for (size_t i = 0; self->read_ns && i < self->used.count; i++) {
		const struct statistic *statistic = &self->used.at[i];

		if (values[statistic->index] < statistic->value ||
		    (statistic->is_per_priority && names_are_old &&
		     values[statistic->index] > statistic->value))
			return true;
	}
	return false;
}

static int read_values(struct statistics *self, int socket, const char *netdev, struct batch *out)
{
	uint32_t count = self->count;
	uint64_t *values = arena_alloc(&out->arena, count * sizeof(*values));
	int err = values ? ethtool_read_statistics(socket, netdev, count, values) : -ENOMEM;
	uint64_t read_ns = now_ns();

	if (err == -EAGAIN || (!err && may_have_moved(self, values))) {
		int listing_err = list_names(self, socket, netdev, !err, out);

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
	int socket = ethtool_open();
	int err = socket < 0 ? socket : read_values(self, socket, netdev, out);

	/* The names have just been renewed. */
	if (err == -EAGAIN && self->used.count)
		err = read_values(self, socket, netdev, out);
	fd_close(socket);
	return err;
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
