/*
 * What one poll found, as the front ends see it: entities with labels and readings, events, and
 * messages for a log. Only what was selected and could be read is there. Texts are raw bytes.
 */
#pragma once

#include "entity.h"

enum severity {
	SEVERITY_OKAY,
	SEVERITY_WARNING,
	SEVERITY_FAILURE
};

/* The values of the gauge `health`. */
enum health {
	HEALTH_FINE,
	HEALTH_WARNING,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN
};

extern const char *const health_names[];

/* Something that a health rule holds to be wrong. It comes in each snapshot while it stands. */
struct finding {
	const char *rule;
	enum health severity;  /* a warning, or critical */
	enum entity_kind kind; /* of its subject: a port, a device or the host */
	const char *device;    /* NULL for the host; one that is missing has no entity */
	uint32_t port;
	const char *summary; /* such as "mlx5_2:1 200G, expected 400G" */
	const char *text;    /* what is wrong, what was expected, what to do, and the jobs on it */
	const char *pci, *slot, *port_guid; /* each "" if it is not known */
	uint64_t began_ns;		    /* since the epoch */
	bool is_older;			    /* it began before the period of --since */
	bool harms_jobs;
};

/* What the period of --since says of this node. */
struct blame {
	enum {
		BLAME_UNKNOWN,
		BLAME_NEITHER,
		BLAME_VICTIM,
		BLAME_OWN_FAULT
	} verdict;
	const char *evidence; /* such as "mlx5_0:1 timeouts +7"; NULL for BLAME_NEITHER */
};

/* A notification: an alert opens, worsens or closes. */
struct event {
	enum severity severity;
	const struct entity *entity;
	const struct metric *metric;
	const char *text;
};

enum note_kind {
	NOTE_FAULT,   /* something is wrong now; the same text must come for as long as it is */
	NOTE_CLEARED, /* in a snapshot, where a fault comes only when it appears */
	NOTE_DEBUG,
	/* The rest are for --check. */
	NOTE_HEADING,
	NOTE_SUBJECT, /* after a heading, what stands for the first "*" in it */
	NOTE_FACT,
	NOTE_GAP,
	NOTE_REMEDY,  /* for the gap before it */
	NOTE_COMMAND, /* a remedy to be copied as it is */
};

struct note {
	enum note_kind kind;
	const char *text;
	/* For a fact that says which counters of which origin a reading adds up; else NULL. */
	const char *reading, *formula, *origin;
};

struct snapshot {
	uint64_t time_ns; /* since the epoch */
	bool has_rates;	  /* false for the first */
	/* With --since, the earlier report's time and the time since then; 0 if there was none. */
	uint64_t since_ns, period_ns;
	struct blame blame; /* set only if there is such a period */
	size_t device_count;
	/* The host's verdict. These are set only if the config judges health. */
	enum health health;
	VEC(struct finding) findings; /* the worst first */
	const char *doubt;	      /* why something is unknown, or NULL */
	size_t ports_active;
	bool has_record;	  /* else errors and flaps were not judged */
	bool keeps_drained;	  /* damage is remembered that only a person may forgive */
	struct entities entities; /* those of one kind are together */
	VEC(struct event) events;
	VEC(struct note) messages, checks; /* for a log, and the answer to --check */
	struct arena arena;		   /* holds all of the above */
};

/* In collectd's "host/plugin-instance/type-metric", all but the host and the metric. */
struct series {
	char plugin[IDENT_SIZE];
	char instance[IDENT_SIZE]; /* may be empty */
	const char *type;
};

/* No plugin name carries both kinds, because InfluxDB drops points when one does. */
void series_of(const struct entity *entity, enum metric_kind kind, struct series *out);

/* The total for a store, which has no jump when the device's name passes to another adapter. */
static inline uint64_t series_total(const struct reading *counter)
{
	return counter->total + counter->series_offset;
}

/* For receivers whose integers are signed. At the wrap they lose one rate, and get no spike. */
static inline int64_t series_signed_total(const struct reading *counter)
{
	return (int64_t)(series_total(counter) & INT64_MAX);
}

/* Did a port stand idle beside a busier one? It still carries ARP and management packets. */
static inline bool traffic_is_idle(double traffic, double busiest)
{
	return traffic < busiest / 1000;
}

/* Adds all ports' counters to @sum, and returns it. One port's ceiling is the sum's too. */
struct entity *snapshot_sum_ports(const struct snapshot *snapshot, struct entity *sum);
