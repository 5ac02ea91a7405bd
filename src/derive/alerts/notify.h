/*
 * One notification when a finding appears, worsens or clears. Where link_events.c has just told the
 * same under a released identifier, that notification gets the advice and there is no second.
 */
#pragma once

#include "derive/health/rules.h"

/* A host, a device or a port, as notifications name it. */
struct addressee {
	enum entity_kind kind;
	const char *device;	     /* NULL for the host */
	uint64_t port;		     /* for ENTITY_PORT */
	const struct entity *entity; /* NULL if the snapshot lacks it */
};

/* A rule's answer as it is told. The texts are set only for a finding. */
struct notice {
	enum health health;
	const char *text, *advice;
};

/* Such as "mlx5_0:1". */
const char *addressee_name(struct arena *arena, const struct addressee *to);
void notify_changes(struct snapshot *snapshot, const struct addressee *to, struct told *told,
		    const struct notice notices[RULE_COUNT]);
/* Clears the notifications of the counters that are no longer among the @saturated. */
void notify_unsaturated(struct snapshot *snapshot, const struct addressee *to, unsigned *told,
			unsigned saturated);
