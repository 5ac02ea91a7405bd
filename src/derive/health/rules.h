/* The table of health rules. docs/health.md gives them in words. */
#pragma once

#include "derive/health/likes.h"

/* What a rule is asked about. */
struct evidence {
	const struct adapter_record *adapter;
	const struct port_record *port;	   /* NULL for a rule on devices */
	const struct likes *likes;	   /* of the port, or of the device; never NULL */
	const struct uverbs_batch *uverbs; /* NULL if the entries are unknown */
	uint64_t now_ns;
	uint64_t to_local_ns; /* turns a monotonic time into the local time since the epoch */
	struct arena *arena;
};

/*
 * A rule's answer. HEALTH_UNKNOWN means that it cannot tell just now, so that what has been
 * notified stands. The first two texts follow the subject's name.
 */
struct ruling {
	enum health health;
	const char *summary, *problem, *advice;
};

struct rule {
	const char *name;
	enum entity_kind subject;
	/* What its notifications are called: a released one's metric, or else health_NAME. */
	const struct metric *notified_as;
	struct ruling (*judge)(const struct evidence *evidence);
};

extern const struct rule rules[RULE_COUNT];

/* Such as "400G". */
const char *speed_text(struct arena *arena, uint64_t bps);
