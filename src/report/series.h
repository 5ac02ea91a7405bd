/* What an entity's readings are called in collectd, and in stores with tags. */
#pragma once

#include "base/ident.h"
#include "report/report.h"

/* In "host/plugin-instance/type-metric", all but the host and the metric. */
struct series {
	char plugin[IDENT_SIZE];
	char instance[IDENT_SIZE]; /* may be empty */
	const char *type;
};

/* No plugin name carries both kinds, because InfluxDB drops points when one does. */
void series_of(const struct entity *entity, enum metric_kind kind, struct series *out);
/* The tag that entity->keys[@position] is the value of, or NULL if there is no such key. */
const char *series_tag(const struct entity *entity, size_t position);

/* For receivers whose integers are signed. At the wrap they lose one rate, and get no spike. */
static inline int64_t series_total(const struct reading *counter)
{
	return (int64_t)(counter->total & INT64_MAX);
}
