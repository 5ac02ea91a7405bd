#include "view/remarks.h"

#include <inttypes.h>

/* A share of time below this would be written as 0.00. */
#define LEAST_PERCENT 0.005
#define KIB 1024.0
#define MIB (1024 * KIB)
#define SMALL_MEMLOCK_BYTES (1024 * MIB)
/* Jobs compute between their messages, so a shorter silence is not worth a remark. */
#define NOTABLE_IDLE_SECONDS 60

static bool has_moved(const struct reading *reading)
{
	return reading->rise && !reading->is_saturated &&
	       reading->metric->flags & (ERRORS | CONGESTION);
}

/* Is @part "tx_pause_prio3", and @total "tx_pause"? */
static bool is_one_priority(const struct metric *part, const struct metric *total)
{
	size_t length = strlen(total->name);

	return part->scope == SCOPE_NETDEV && strncmp(part->name, total->name, length) == 0 &&
	       strncmp(part->name + length, "_prio", strlen("_prio")) == 0;
}

static bool priorities_add_up_to(const struct entity *entity, const struct reading *total)
{
	uint64_t sum = 0;

	vec_each(reading, &entity->readings)
		sum += is_one_priority(reading->metric, total->metric) ? reading->rise : 0;
	return sum == total->rise;
}

/*
 * A driver's counter gives way to the common name that it feeds. Pause frames are named with their
 * priority where that accounts for all of them, and else only as a total.
 */
static bool is_told_under_another_name(const struct entity *entity, const struct reading *reading)
{
	vec_each(other, &entity->readings) {
		if (!has_moved(other) || other->rise < reading->rise)
			continue;
		if (reading_feeds(reading, other) ||
		    (is_one_priority(reading->metric, other->metric) &&
		     !priorities_add_up_to(entity, other)))
			return true;
	}
	return priorities_add_up_to(entity, reading);
}

bool has_remarks_on_counters(const struct entity *entity, unsigned left_out)
{
	vec_each(reading, &entity->readings)
		if (!(reading->metric->flags & left_out) &&
		    (reading->is_flagged || has_moved(reading)))
			return true;
	return false;
}

void remark_on_counters(struct grid *grid, const struct entity *entity, unsigned left_out)
{
	vec_each(reading, &entity->readings) {
		if (reading->metric->flags & left_out)
			continue;
		if (reading->is_flagged)
			grid_remark(grid, "%s at ceiling", reading->metric->name);
		else if (has_moved(reading) && !is_told_under_another_name(entity, reading))
			grid_remark(grid, "%s +%" PRIu64, reading->metric->name, reading->rise);
		else if (reading->metric->kind == METRIC_GAUGE &&
			 reading->metric->flags & CONGESTION && reading->value >= LEAST_PERCENT)
			grid_remark(grid, "%s %.2f", reading->metric->name, reading->value);
	}
}

static void remark_on_bytes(struct grid *grid, const char *whose, double tx, double rx)
{
	if (tx > 0 || rx > 0)
		grid_remark(grid, "%s: TX %.2f Gb/s, RX %.2f Gb/s", whose,
			    tx > 0 ? tx * 8 / 1e9 : 0, rx > 0 ? rx * 8 / 1e9 : 0);
}

void remark_on_group(struct grid *grid, const struct entity *group, bool with_traffic)
{
	double share = entity_value(group, GROUP_PACKET_SHARE_PERCENT);
	double idle_seconds = entity_value(group, GROUP_IDLE_SECONDS);
	double limit = entity_value(group, GROUP_MEMLOCK_LIMIT_BYTES);

	if (with_traffic) {
		remark_on_bytes(grid, "sole user", entity_value(group, GROUP_EXCLUSIVE_TX_BYTES),
				entity_value(group, GROUP_EXCLUSIVE_RX_BYTES));
		remark_on_bytes(grid, "shared", entity_value(group, GROUP_SHARED_TX_BYTES),
				entity_value(group, GROUP_SHARED_RX_BYTES));
	}
	if (!isnan(share))
		grid_remark(grid, "%.0f%% of the packets", share);
	if (idle_seconds >= NOTABLE_IDLE_SECONDS)
		grid_remark(grid, "idle for %.0f s", idle_seconds);
	if (entity_value(group, GROUP_QP_ERROR) > 0)
		grid_remark(grid, "%.0f QPs in error", entity_value(group, GROUP_QP_ERROR));
	if (entity_value(group, GROUP_MEMLOCK_PERCENT) >= 80)
		grid_remark(grid, "memlock at %.0f%%", entity_value(group, GROUP_MEMLOCK_PERCENT));
	/* A registration that the limit refuses pins nothing, so no percentage warns of it. */
	if (limit < SMALL_MEMLOCK_BYTES)
		grid_remark(grid, "memlock limit only %.0f%s", limit / (limit < MIB ? KIB : MIB),
			    limit < MIB ? "K" : "M");
	remark_on_counters(grid, group, 0);
}

double sum_of(const struct entity *entity, enum metric_id first, enum metric_id second)
{
	double a = entity_value(entity, first), b = entity_value(entity, second);

	return isnan(a) ? b : isnan(b) ? a : a + b;
}

enum severity severity_of(enum health health)
{
	return health == HEALTH_CRITICAL ? SEVERITY_FAILURE
	       : health == HEALTH_FINE	 ? SEVERITY_OKAY
					 : SEVERITY_WARNING;
}

static bool belongs_to(const struct finding *finding, const struct entity *entity)
{
	const struct label *port = entity_label(entity, "port");

	if (!finding->device || !entity->keys[0])
		return !finding->device && !entity->keys[0];
	return strcmp(finding->device, entity->keys[0]) == 0 &&
	       (!port || finding->kind != ENTITY_PORT || finding->port == port->number);
}

struct unplaced unplaced_findings(struct arena *arena, const struct page *page)
{
	struct unplaced findings = { .is_brief = page->is_top };

	arena_copy_items(arena, &findings.list, &page->snapshot->findings);
	return findings;
}

bool has_findings(const struct unplaced *findings, const struct entity *entity)
{
	vec_each(finding, &findings->list)
		if (belongs_to(finding, entity))
			return true;
	return false;
}

void place_findings(struct grid *grid, struct unplaced *findings, const struct entity *entity)
{
	size_t kept = 0;

	vec_each(finding, &findings->list) {
		if (belongs_to(finding, entity))
			grid_add_remark(grid, severity_of(finding->severity),
					arena_printf(&grid->arena, "%s%s: %s",
						     health_names[finding->severity],
						     finding->is_older ? " (from before)" : "",
						     findings->is_brief ? finding->summary
									: finding->text));
		else
			findings->list.at[kept++] = *finding;
	}
	findings->list.count = kept;
}
