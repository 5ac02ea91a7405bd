/* Lists of globs and /regular expressions/. Any thread may match against a finished list. */
#pragma once

#include <regex.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/limits.h"
#include "base/vec.h"

struct pattern {
	regex_t regex;
	bool is_regex;
	char port_mark;	       /* ':' or '/' if it has one, and is then also tried on "DEV:PORT" */
	const char *port_glob; /* in "/regex/:PORT"; points into text */
	atomic_bool matched;   /* anything, ever */
	char text[];
};

NAMED_VEC(patterns, struct pattern *);

/* Returns 0, -ENOMEM, or -EINVAL with the reason in @why. */
int patterns_add(struct patterns *list, const char *text, char why[MESSAGE_SIZE]);
bool patterns_match(const struct patterns *list, const char *name);
/* True for a pattern that matches the device, or this port of it. */
bool patterns_match_port(const struct patterns *list, const char *device, unsigned port);
bool patterns_name_ports(const struct patterns *list);
/* Keeps the first @count. */
void patterns_cut(struct patterns *list, size_t count);
void patterns_free(struct patterns *list);
