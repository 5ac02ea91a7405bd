/* What a rule is given, and what it answers. Its function is judge_NAME(). */
#pragma once

#include "derive/health/expect.h"
#include "derive/health/peers.h"

/* The finding of a rule that LASTS stands this long after its last evidence. */
#define FINDING_STANDS_NS (10 * MINUTE_NS)

struct comparison {
	uint64_t key;
	struct peers peers;
	const struct entity *usual; /* one that has the usual value; may be NULL */
};

NAMED_VEC(comparisons, struct comparison);

struct health_ctx {
	const struct rule *rule;
	const struct adapter_record *adapter; /* NULL for the host */
	const struct port_record *port;	      /* NULL for a device or the host */
	const struct entity *entity;	      /* NULL only for a rule WHEN_GONE */
	const struct past *past;

	const struct poll_state *poll;
	const struct records *records;
	const struct shortfall *shortfall;
	struct comparisons *comparisons; /* of this poll, so that like ports share each */
	uint64_t now_ns;
	uint64_t to_epoch_ns; /* turns a monotonic time into one since the epoch */
	int64_t utc_offset_s;
	struct arena *arena;
};

/* Fine, a finding or unknown. A finding's first two texts follow the subject's name. */
struct rule_result {
	enum health health;
	const char *summary, *problem, *advice;
	uint64_t seen_ns; /* of the evidence, if that is not of this poll */
	uint64_t hold_ns; /* it is a finding only once it has held for this long */
	bool is_change;	  /* of a metric that is notified even where the rule does not apply */
	bool is_quiet;	  /* it opens no alert, and closes none that is open */
};

#define FINE ((struct rule_result){ .health = HEALTH_FINE })
/* Fine for now, but too near to a finding to close its alert. */
#define NOT_YET_CLEAR ((struct rule_result){ HEALTH_FINE, .is_quiet = true })
/* An earlier finding stands. */
#define CANNOT_TELL ((struct rule_result){ .health = HEALTH_UNKNOWN })
#define say(...) arena_printf(ctx->arena, __VA_ARGS__)

#define RULE(name, ...) struct rule_result judge_##name(const struct health_ctx *ctx);
#include "tables/rules.def"
#undef RULE

static inline enum health critical_if(bool has_evidence)
{
	return has_evidence ? HEALTH_CRITICAL : HEALTH_WARNING;
}

/*
 * A rule sees only the inputs of its row, since only those are read whatever is selected. These
 * two give NAN and zeros for any other, and for one that is absent.
 */
double ctx_gauge(const struct health_ctx *ctx, enum metric_id id);
/* A counter's rise within a window, if it rose in the last FINDING_STANDS_NS. */
struct rise ctx_rise(const struct health_ctx *ctx, unsigned input, uint64_t window_ns);

/* The last batch of one of the adapter's collectors, or NULL. */
static inline const void *ctx_batch(const struct health_ctx *ctx, const struct collector *collector)
{
	return latest_batch(ctx->adapter->device->view->subject, collector);
}

/* A value of a port, or with a NULL @port of a device. */
typedef uint64_t peer_value(const struct adapter_record *adapter, const struct port_record *port);
#define NO_VALUE UINT64_MAX
/* Compares the values of the subject and of its like ports or devices. */
struct comparison ctx_compare(const struct health_ctx *ctx, peer_value *value_of);
/* The highest of those values, or 0 if they are too few to say anything. */
uint64_t ctx_best_of_like(const struct health_ctx *ctx, peer_value *value_of);

/* The local time, such as "03:12:07", and its age if that is over a day. */
const char *time_of_day(const struct health_ctx *ctx, uint64_t ns);
/* Such as "400G". */
const char *speed_text(const struct health_ctx *ctx, uint64_t bps);
/* " within 5 hours" for a rise that was measured over more than the rules' hour; else "". */
const char *long_span(const struct health_ctx *ctx, struct rise rise);
/*
 * A finding on a rise of @what, such as "symbol error", of which @tolerated an hour are no fault.
 */
struct rule_result too_many(const struct health_ctx *ctx, enum health health, const char *what,
			    struct rise rise, unsigned tolerated, const char *advice);
