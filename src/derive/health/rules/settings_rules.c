/* The rules on how an adapter is set up for programs to use. */
#include <inttypes.h>

#include "collect/host/discovery.h"
#include "collect/host/uverbs.h"
#include "derive/health/rules/health_ctx.h"

static uint64_t is_routable(const struct health_ctx *ctx, const struct adapter_record *adapter,
			    const struct port_record *port)
{
	(void)ctx, (void)adapter;
	return port->gid && port->gid->is_routable;
}

struct rule_result judge_gid(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;

	if (port->has_state && !port_is_up(port))
		return NOT_YET_CLEAR;
	if (!port->gid)
		return CANNOT_TELL;
	if (port->gid->is_routable && port->gid->index != port->first_gid_index)
		return (struct rule_result){
			HEALTH_WARNING, say("GID moved to %" PRIu32, port->gid->index),
			say("has its routable GID at index %" PRIu32 ", was %" PRIu32,
			    port->gid->index, port->first_gid_index),
			.advice = "Programs with a fixed index will fail: when it is idle, take "
				  "the netdev down and up"
		};

	struct peers routable = ctx_peers(ctx, is_routable);

	if (port->gid->is_routable || !peers_agree(&routable) || !routable.usual)
		return FINE;
	return (struct rule_result){ HEALTH_WARNING, "no routable GID",
				     "has no routable RoCE v2 address, though like ports do",
				     .advice = "Give its netdev an IP address" };
}

/* The entries say nothing while they are those of an earlier list of devices. */
static uint64_t has_uverbs(const struct health_ctx *ctx, const struct adapter_record *adapter,
			   const struct port_record *port)
{
	const struct subject *host = ctx->poll->subjects[PER_HOST].at;
	const struct batch *list = latest_batch(host, &discovery_collector);
	const struct uverbs_batch *uverbs = latest_batch(host, &uverbs_collector);

	(void)port;
	if (!list || !uverbs || !uverbs->is_known || uverbs->batch.signature != list->signature)
		return NO_VALUE;
	return find_keyed(&uverbs->devices, hash_text(adapter->name)) != NULL;
}

struct rule_result judge_uverbs(const struct health_ctx *ctx)
{
	uint64_t has_entry = has_uverbs(ctx, ctx->adapter, NULL);

	if (has_entry)
		return has_entry == NO_VALUE ? CANNOT_TELL : FINE;

	struct peers entries = ctx_peers(ctx, has_uverbs);

	if (!peers_agree(&entries) || !entries.usual)
		return FINE;
	return (struct rule_result){
		HEALTH_WARNING, "no uverbs entry",
		"has no uverbs entry, though like devices do, so no program can open it",
		.advice = "See the kernel's log, and reload its driver"
	};
}
