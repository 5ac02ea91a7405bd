/*
 * A collector reads one source, on a worker, for one subject: the host, a device, a PCI function, a
 * process or a user. Each run writes a batch. docs/architecture.md shows how to add one.
 */
#pragma once

#include "collect/batch.h"
#include "collect/cadence.h"
#include "collect/env.h"

enum subject_kind {
	PER_HOST,
	PER_DEVICE,
	PER_FUNCTION, /* on the PCI bus, with or without a device */
	PER_PROCESS,  /* its key is an owner_id */
	PER_USER,     /* its key is a uid */
	SUBJECT_KINDS
};

/* What a run is given. None of it changes while the run lasts. */
struct input {
	struct env *env;
	const struct config *config;
	uint64_t key;			    /* the subject's */
	struct device_id device;	    /* for PER_DEVICE; a function's .name is its address */
	struct netlink *socket;		    /* for a device with netlink; else NULL */
	const struct batch *after;	    /* from the collector that this one runs after */
	const struct batch *optional_after; /* that collector's last batch, or NULL */
	const struct batch *previous;	    /* its own last batch, or NULL */
	/* True once each SlowInterval: for the costly parts of a source read on each poll. */
	bool is_slow_poll;
};

/* A result of collect(): there is nothing new, and the last batch stands. */
#define COLLECT_UNCHANGED 1
/* While a source keeps failing, its last good result stands this long. */
#define LONGEST_STAND_IN_NS (300 * SECOND_NS)
/* A sampler folds its ticks into this many batches an interval. */
#define SAMPLER_BATCHES_PER_INTERVAL 16
/* How long a single report waits for what /proc or the name service says. */
#define LOOKUP_PATIENCE_NS (2 * SECOND_NS)

struct collector {
	const char *name; /* what it reads, as in "reading NAME" */
	enum subject_kind per;
	enum subject_kind finds;       /* a later kind, that its batches name; PER_HOST for none */
	const struct collector *after; /* it runs once that one has answered for the same subject */
	/* An earlier collector, of the same subject or the host, that is awaited only a while. */
	const struct collector *optional_after;
	enum cadence cadence; /* a new signature in the batch of .after makes it run at once */
	bool needs_netlink;
	bool is_sampler;      /* it runs every PeakInterval, and reports maxima */
	uint64_t patience_ns; /* how long it may take, where that is more than the deadline */
	size_t state_size;    /* what it keeps between runs, which starts as zeros */
	size_t batch_size;    /* of a struct that starts with a batch; 0 for a plain one */

	bool (*is_wanted)(const struct config *config); /* NULL if it always is */
	/*
	 * Returns 0, COLLECT_UNCHANGED or a negative errno. After an error only the notes of @out
	 * count. When it runs out of memory or descriptors, the whole batch is discarded.
	 */
	int (*collect)(void *state, const struct input *in, struct batch *out);
	void (*free)(void *state); /* NULL if the state owns nothing */
};

/* An .is_wanted for the sources that only the health rules need. */
static inline bool health_is_judged(const struct config *config)
{
	return config->judges_health;
}

/* Ends in NULL. */
extern const struct collector *const collectors[];
/* What stands for a collector in a --since file. */
uint64_t collector_key(const struct collector *collector);
/* Finds the devices. */
extern const struct collector discovery_collector;
