/*
 * A port, a device, a group, a GPU or the host, with its labels and readings. Collectors write
 * entities into batches, and derive/ merges them into the snapshot.
 */
#pragma once

#include <math.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/failure.h"
#include "base/ident.h"
#include "base/indexed_table.h"
#include "base/text.h"
#include "config/config.h"
#include "tables/states.h"

enum entity_kind {
	ENTITY_PORT,
	ENTITY_DEVICE,
	ENTITY_GROUP,
	ENTITY_GROUP_DEVICE, /* a group's share of one device; these follow their group */
	ENTITY_QP,
	ENTITY_GPU,
	ENTITY_HOST,
	ENTITY_HUGEPAGES,
	ENTITY_KINDS
};

enum label_type {
	LABEL_TEXT,
	LABEL_UNSIGNED,
	LABEL_SIGNED,
	LABEL_INDEXES, /* a bit for each */
};

struct label {
	const char *name;
	const char *text;
	uint64_t number;
	enum label_type type;
	uint8_t hex_bits; /* not 0 for a number that reads best in hex, at this width */
	bool from_driver; /* a QP's driver attribute */
};

struct reading {
	const struct metric *metric;
	double value;		/* a gauge's; or a counter's rate a second, NAN if it has none */
	uint64_t total, rise;	/* a counter's; it rose by that much since it was last read */
	uint64_t time_ns;	/* monotonic in a batch, since the epoch in a snapshot */
	uint64_t origin;	/* when this changes, the total counts something else and goes on */
	uint64_t series_offset; /* see series_total() */
	bool is_saturated;	/* it can count no further, so its rate is not to be believed */
	/* Saturated. Not set on an alias whose source is reported too, or it would warn twice. */
	bool is_flagged;
	bool is_carrier_count; /* link_downs, from a carrier that also falls at a change of MTU */
	bool is_alias;	       /* a common name, computed from the kernel's counters */
	bool is_hidden;	       /* not selected, and read only because another reading needs it */
};

/*
 * The .origin of a link speed. On Ethernet the port's own rate is a rounded figure or a default, so
 * it must not be compared with a speed that the netdev gave.
 */
enum speed_origin {
	SPEED_FROM_PORT,
	SPEED_FROM_NETDEV
};

struct entity {
	enum entity_kind kind;
	enum grouping grouping; /* a group's */
	bool departed;		/* a group that has left; its gauges come once more, as 0 */
	bool is_counting;	/* a device with owners whose objects no dump has counted yet */
	const char *keys[2];	/* what tells it from others of its kind */
	uint64_t time_ns; /* the snapshot's, unless it was read over 1% of the interval apart */
	VEC(struct label) labels;
	VEC(struct reading) readings;
	VEC(const struct metric *) unreadable; /* the source is there, and its last read failed */
	struct arena *arena;		       /* in which it grows */
};

/* Room to leave for the gauges that follow many counters, which are then not copied to make it. */
#define SPARE_READINGS 6

struct entities {
	struct entity **at;
	size_t count, room;
	struct entity spare; /* stands in for a new one when memory is short */
};

/* Is a counter's .rise known, and to be believed? */
static inline bool reading_has_rise(const struct reading *counter)
{
	return !isnan(counter->value) && !counter->is_saturated;
}

/* Is @source among the counters that feed the common name @common, on any vendor? */
bool reading_feeds(const struct reading *source, const struct reading *common);

/* These two return NULL for what the entity lacks. */
const struct label *entity_label(const struct entity *entity, const char *name);
struct reading *entity_reading(const struct entity *entity, enum metric_id id);
/* The text of a label that is a text, or "" if the entity lacks it. */
const char *entity_text(const struct entity *entity, const char *name);
/* Of a port, "mlx5_0:1"; of a device, its name. */
const char *entity_name(struct arena *arena, const struct entity *entity);
/* What an adapter is known by under any name: its PCI address, else its GUID, else "". */
const char *adapter_id(const struct entity *device);
bool entity_has_role(const struct entity *port, enum port_role role);
/* A gauge, or a counter's rate where that can be believed; else NAN. */
double entity_value(const struct entity *entity, enum metric_id id);

/*
 * Building entities. When memory is short these set arena->failed and the owner discards the whole,
 * so callers need not check. Texts must last as long as the arena.
 */
struct entity *entity_new(struct entities *list, struct arena *arena, enum entity_kind kind);
void entity_add_label(struct entity *entity, struct label label);
/* An empty or NULL text adds nothing. */
void entity_add_text(struct entity *entity, const char *name, const char *text);
void entity_add_number(struct entity *entity, const char *name, uint64_t number);
void entity_add_reading(struct entity *entity, struct reading reading);
static inline void entity_add_unreadable(struct entity *entity, const struct metric *metric)
{
	arena_add(entity->arena, &entity->unreadable, metric);
}
/* These three ignore NAN. The last two add to, or raise, a gauge that the entity may have. */
void entity_add_gauge(struct entity *entity, enum metric_id id, double value);
void entity_sum_gauge(struct entity *entity, enum metric_id id, double term);
void entity_raise_gauge(struct entity *entity, enum metric_id id, double value);
