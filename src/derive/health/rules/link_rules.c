/* The rules on the present state and speed of a link. */
#include <inttypes.h>

#include "derive/health/rules/health_ctx.h"

static bool waits_for_manager(const struct port_record *port)
{
	return port->state == PORT_STATE_INIT || port->state == PORT_STATE_ARMED;
}

static uint64_t is_up(const struct health_ctx *ctx, const struct adapter_record *adapter,
		      const struct port_record *port)
{
	(void)ctx, (void)adapter;
	return port_is_up(port);
}

/* NULL if nothing says that the port should be up. */
static const char *reason_to_be_up(const struct health_ctx *ctx)
{
	if (ctx->port->was_up)
		return "it was up";
	if (ctx->port->is_needed)
		return "it is expected to be up";

	struct peers up = ctx_peers(ctx, is_up);

	return peers_agree(&up) && up.usual ? "like ports are up" : NULL;
}

struct rule_result judge_down(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;

	if (!port->has_state)
		return CANNOT_TELL;

	const char *reason =
		port_is_up(port) || waits_for_manager(port) ? NULL : reason_to_be_up(ctx);

	if (!reason)
		return FINE;

	double phys_state = ctx_gauge(ctx, PORT_PHYS_STATE);
	const char *state =
		phys_state > 0 ? say(" (%s)", phys_state_name((unsigned)phys_state)) : "";
	const char *advice = "Check the cable and the switch port";

	if (port->is_ethernet)
		advice = "Check its netdev, the cable and the switch port";
	else if (phys_state == PHYS_STATE_DISABLED)
		advice = "It is switched off: enable it with ibportstate";
	return (struct rule_result){ critical_if(port->was_up || port->is_needed),
				     say("down%s", state),
				     say("is down%s, though %s", state, reason), advice,
				     .is_change = port->was_up };
}

struct rule_result judge_init(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;

	if (!port->has_state || !waits_for_manager(port))
		return port->has_state ? FINE : CANNOT_TELL;
	return (struct rule_result){
		critical_if(port->was_up || port->is_needed), "no subnet manager",
		say("has a link, but is %s, not ACTIVE: no subnet manager has set it up",
		    port_state_name(port->state)),
		"Check that one runs and reaches this port (sminfo)", .is_change = port->was_up
	};
}

static struct rule_result slower(const struct health_ctx *ctx, enum health health, const char *than,
				 uint64_t bps)
{
	const struct port_record *port = ctx->port;
	const char *speed = speed_text(ctx, port->speed_bps);
	const char *better = say("%s %s", than, speed_text(ctx, bps));
	/* The mode tells lanes that were lost from lanes that trained at a lower speed. */
	const char *mode = entity_text(ctx->entity, "link_mode");

	return (struct rule_result){
		health, say("%s, %s", speed, better),
		say("runs at %s%s, %s", speed, *mode ? say(" (%s)", mode) : "", better),
		port->is_bond ? "Check the bond's members" : "Reseat or replace the cable",
		.is_change = port->speed_bps < port->best_bps
	};
}

static uint64_t speed_of(const struct health_ctx *ctx, const struct adapter_record *adapter,
			 const struct port_record *port)
{
	(void)ctx, (void)adapter;
	return port->speed_bps;
}

struct rule_result judge_slow(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;

	if (port->has_state && !port_is_up(port))
		return NOT_YET_CLEAR;
	if (!port->has_state || !port->speed_bps)
		return CANNOT_TELL;
	if (port->is_needed && port->speed_bps < port->needed_bps)
		return slower(ctx, HEALTH_CRITICAL, "expected", port->needed_bps);
	if (port_lacks_member(port))
		return FINE;
	/* A member that has its link back adds to the bond's speed only after LACP has agreed. */
	if (port->speed_bps < port->best_bps)
		return slower(ctx, critical_if(!port->is_bond), "was", port->best_bps);

	struct peers speeds = ctx_peers(ctx, speed_of);

	if (peers_agree(&speeds) && port->speed_bps < speeds.usual)
		return slower(ctx, HEALTH_WARNING, "like ports at", speeds.usual);
	return FINE;
}

struct rule_result judge_bond(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;

	if (!port_is_up(port))
		return port->has_state ? NOT_YET_CLEAR : CANNOT_TELL;
	if (!port_lacks_member(port))
		return FINE;

	const char *links =
		say("%" PRIu32 " of %" PRIu32 " links up", port->bond_links_up, port->bond_links);

	return (struct rule_result){
		HEALTH_WARNING, links, say("is a bond with %s, expected all", links),
		.advice = "Find the member in /proc/net/bonding, and check its cable"
	};
}
