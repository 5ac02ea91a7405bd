/*
 * What the netdev of an Ethernet port counts: link downs and pause frames. It runs only after the
 * device has answered, because a hung driver would keep the host's RTNL lock.
 */
#include <math.h>

#include "base/hash.h"
#include "collect/port/ports.h"
#include "kernel/ethtool.h"
#include "tables/aliases.h"

/* Statistics can change places without changing in number. */
#define POLLS_BETWEEN_LAYOUTS 64
#define REST_WITHOUT_ETHERNET_NS (60 * SECOND_NS)

/* A statistic that adds to a metric. */
struct term {
	uint32_t index;
	const struct metric *metric;
};

/* Where the statistics that we use stand in one netdev's reply. */
struct layout {
	uint64_t name_hash;
	uint32_t count; /* of all its statistics */
	unsigned age;	/* in polls */
	VEC(struct term) terms;
};

struct netdev_batch {
	struct batch batch;
	VEC(struct layout) layouts;
};

/* One run. */
struct netdev_reader {
	const struct netdev_batch *previous;
	const struct config *config;
	struct batch *out;
	int socket, class;    /* or their errors */
	struct layout layout; /* of the netdev being read */
};

/* A port's statistics, summed over the netdevs behind it. */
struct sums {
	uint64_t total[METRIC_COUNT];
	uint64_t counted_by[METRIC_COUNT]; /* a hash of those that have the metric; 0 for none */
};

static int read_attribute(const struct netdev_reader *reader, const char *netdev, const char *file,
			  char *text, size_t size)
{
	int dir = dir_open(reader->class, netdev);
	int err = file_read_line(dir, file, text, size);

	fd_close(dir);
	return batch_check(reader->out, err);
}

static void add_terms(struct netdev_reader *reader, uint32_t index, const ethtool_name name)
{
	char statistic[sizeof(ethtool_name) + 1] = "";

	memcpy(statistic, name, sizeof(ethtool_name));
	for (size_t row = 0; row < netdev_alias_count; row++) {
		const struct metric *metric = netdev_alias_match(&netdev_aliases[row], statistic);

		if (!metric)
			continue;
		arena_add(&reader->out->arena, &reader->layout.terms,
			  (struct term){ index, metric });
		if (reader->config->check &&
		    (!strstr(metric->name, "_prio") || strstr(metric->name, "_prio0")))
			batch_note(reader->out, NOTE_FACT, "%-16s = %s (ethtool)%s", metric->name,
				   statistic, strstr(metric->name, "_prio") ? ", and so on" : "");
	}
}

static int find_layout(struct netdev_reader *reader, const char *netdev)
{
	struct layout *layout = &reader->layout;
	struct batch *out = reader->out;

	*layout = (struct layout){ .name_hash = hash_text(netdev) };

	int err = ethtool_count_statistics(reader->socket, netdev, &layout->count);
	const struct layout *last =
		reader->previous ? find_keyed(&reader->previous->layouts, layout->name_hash) : NULL;

	if (reader->config->check)
		batch_note(out, NOTE_HEADING, "Pause counters of %s", netdev);
	if (last && last->count == layout->count && last->age < POLLS_BETWEEN_LAYOUTS) {
		layout->age = last->age + 1;
		arena_copy_items(&out->arena, &layout->terms, &last->terms);
	} else if (!err && layout->count) {
		ethtool_name *names = arena_alloc(&out->arena, layout->count * sizeof(*names));

		err = names ? ethtool_list_statistics(reader->socket, netdev, layout->count, names)
			    : -ENOMEM;
		for (uint32_t i = 0; !err && i < layout->count; i++)
			add_terms(reader, i, names[i]);
	}
	if (reader->config->check && !err && !layout->terms.count) {
		batch_note(out, NOTE_GAP, "its driver has none under a name that we know");
		batch_note(out, NOTE_REMEDY,
			   "look for them with `ethtool -S`; docs/vendors.md has the known names");
	}
	if (!err)
		arena_add(&out->arena, &((struct netdev_batch *)out)->layouts, *layout);
	return err;
}

static int add_statistics(struct netdev_reader *reader, const struct link *link, const char *netdev,
			  struct sums *sums)
{
	char text[64];

	/* A virtual function has this directory, and asking one can block. */
	if (read_attribute(reader, netdev, "device/physfn", text, sizeof(text)) == -EISDIR)
		return 0;
	/* A name from a host's sysfs may mean another netdev in our own namespace. */
	if (!link->netdev_is_ours &&
	    (read_attribute(reader, netdev, "address", text, sizeof(text)) ||
	     !ethtool_has_address(reader->socket, netdev, text)))
		return 0;

	int err = find_layout(reader, netdev);

	if (err || !reader->layout.terms.count)
		return err;

	uint64_t *values = arena_alloc(&reader->out->arena, reader->layout.count * sizeof(*values));

	err = values ? ethtool_read_statistics(reader->socket, netdev, reader->layout.count, values)
		     : -ENOMEM;
	for (size_t i = 0; !err && i < reader->layout.terms.count; i++) {
		const struct term *term = &reader->layout.terms.at[i];

		sums->total[term->metric->id] += values[term->index];
		sums->counted_by[term->metric->id] += hash_text(netdev);
	}
	return err;
}

static void read_statistics(struct netdev_reader *reader, const struct link *link,
			    struct entity *port)
{
	struct sums sums = { 0 };
	char members[1024], *rest = NULL;
	int err = reader->socket < 0 ? reader->socket : 0;

	if (read_attribute(reader, link->netdev, "bonding/slaves", members, sizeof(members)))
		text_copy(members, sizeof(members), link->netdev);
	for (const char *name = strtok_r(members, " ", &rest); name && !err;
	     name = strtok_r(NULL, " ", &rest))
		err = add_statistics(reader, link, name, &sums);
	/* EAGAIN: the statistics changed as we read. ENODEV: the netdev has just left. */
	if (batch_check(reader->out, err) && err != -EAGAIN && err != -ENODEV)
		batch_note(reader->out, NOTE_FAULT, "cannot read the pause counters of %s: %s",
			   link->netdev, error_text(err));

	uint64_t time_ns = now_ns();

	/* A member that joins brings its whole past, which must not look like a storm. */
	for (enum metric_id id = 0; !err && id < METRIC_COUNT; id++)
		if (sums.counted_by[id])
			entity_add_reading(port,
					   (struct reading){ &metrics[id], NAN, sums.total[id],
							     .time_ns = time_ns,
							     .origin = sums.counted_by[id] });
}

static void read_link_downs(const struct netdev_reader *reader, const char *netdev,
			    struct entity *port)
{
	struct reading downs = { &metrics[LINK_DOWNS], NAN, .origin = hash_text(netdev) };
	char text[NUMBER_SIZE];

	read_attribute(reader, netdev, "carrier_down_count", text, sizeof(text));
	if (text_to_u64(text, &downs.total))
		entity_add_reading(port, downs);
}

static int collect_netdev(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;
	struct netdev_reader reader = { (const void *)in->previous, in->config, out,
					.socket = ethtool_open() };
	bool has_ethernet = false;

	(void)state;
	reader.class = batch_check(out, env_open(in->env, "sys/class/net"));
	vec_each(link, &ports->links) {
		has_ethernet |= link_is_ethernet(link);
		if (!link_is_ethernet(link) || !link->netdev[0])
			continue;

		struct entity *port = batch_numbered(out, ENTITY_PORT, "port", link->port);

		if (in->config->wanted[LINK_DOWNS] && !link->has_link_downs)
			read_link_downs(&reader, link->netdev, port);
		if (in->device.is_live && !ports->is_failing &&
		    config_wants_scope(in->config, SCOPE_NETDEV))
			read_statistics(&reader, link, port);
	}
	if (ports->links.count && !has_ethernet)
		out->valid_until_ns = out->started_ns + REST_WITHOUT_ETHERNET_NS;
	vec_sort(&((struct netdev_batch *)out)->layouts, compare_keys);
	fd_close(reader.socket);
	fd_close(reader.class);
	return 0;
}

static bool wants_netdev(const struct config *config)
{
	return config->wanted[LINK_DOWNS] || config_wants_scope(config, SCOPE_NETDEV);
}

const struct collector netdev_collector = {
	.name = "its netdevs' counters",
	.per = PER_DEVICE,
	.after = &ports_collector,
	.batch_size = sizeof(struct netdev_batch),
	.is_wanted = wants_netdev,
	.collect = collect_netdev,
};
