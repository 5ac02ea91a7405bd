/* What the comparisons have found. Each adds to it, and answer.c draws the conclusion. */
#pragma once

#include "base/keys.h"
#include "derive/health/peers.h"
#include "hostlist.h"
#include "layout.h"

/* Suspects come in this order. */
enum suspicion {
	SUSPECT_SILENT,
	SUSPECT_NEW_FINDING,
	SUSPECT_OLDER_FINDING,
	SUSPECT_LESS_BANDWIDTH,
	SUSPECT_IDLE_RAIL,
	SUSPECT_OUTLIER,
};

struct suspect {
	const char *host;
	const char *device, *port; /* NULL where it is the whole node, or the whole device */
	const char *reason;	   /* a rule's name, or another such word */
	const char *text;
	const char *slot, *port_guid; /* may be NULL */
	/* They are sorted by these three: the first two rising, and the last falling. */
	enum suspicion suspicion;
	size_t order;
	double weight;
};

/* Something that is said of one node. */
struct mention {
	const char *host; /* NULL for a remark on the whole job */
	const char *text;
	const char *topic; /* a remark's word for programs */
};

NAMED_VEC(mentions, struct mention);

/* The nodes of one kind that have the same unusual value of a setting. */
struct difference {
	uint64_t key;
	enum fact setting;	   /* FACTS for a counter */
	const char *name;	   /* the setting's, or the counter's */
	const char *value, *usual; /* .usual is NULL where no value has a majority */
	size_t with_usual;
	size_t kind;
	struct name_set hosts, devices;
	size_t ports; /* that have the value */
};

struct clues {
	struct layout layout;
	VEC(struct suspect) suspects;
	struct mentions victims, unknown, remarks;
	TABLE(struct difference) differences;
	const char *hit_rail; /* what the victims call the one rail that is hit, or NULL */
	struct keys values;   /* for add_value() and compare_values() */
	struct arena arena;   /* holds the texts */
};

#define say(found, ...) arena_printf(&(found)->arena, __VA_ARGS__)

/* These two compare a series of values. After the second, .values.at has them sorted. */
void add_value(struct clues *found, uint64_t value);
struct peers compare_values(struct clues *found);

/* Gives @suspect the host and the place of @port, and adds it. */
void suspect_port(struct clues *found, const struct node_port *port, struct suspect suspect);
void add_remark(struct clues *found, const char *host, const char *topic, const char *text);

/* Such as "mlx5_0:1" and "400G". */
const char *port_text(struct clues *found, const struct node_port *port);
const char *bps_text(struct clues *found, uint64_t bps);

void clues_free(struct clues *found);
