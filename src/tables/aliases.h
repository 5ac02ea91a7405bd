/*
 * Which of the kernel's counters feed each common name. Rows match on counter names alone.
 * A driver's own counter of a common name needs no row, and wins over all of them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tables/metrics.h"

#define ALIAS_TERMS 3

struct alias {
	const char *drivers; /* for the reader and docs/vendors.md; never matched */
	enum metric_id common;
	const char *terms[ALIAS_TERMS]; /* globs; the counters that a port has are added up */
	unsigned scale;
	bool may_be_dead; /* some stacks leave it at 0; the next row is then the true one */
};

/* In order of preference: the first row of which a port has any term wins. */
extern const struct alias aliases[];
extern const size_t alias_count;

bool alias_has_term(const struct alias *row, const char *name);
bool alias_is_term(const char *name);
/* The group gauge that a QP's driver attribute adds to, or METRIC_COUNT. */
enum metric_id alias_of_qp_attribute(const char *key);
