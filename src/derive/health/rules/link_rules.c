/* The rules on the present state and speed of a link. */
#include <inttypes.h>

#include "derive/health/rules/health_ctx.h"

static bool waits_for_manager(const struct port_record *port)
{
	return port->state == PORT_STATE_INIT || port->state == PORT_STATE_ARMED;
}

static uint64_t was_up(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)adapter;
	return port->was_up;
}

/* NULL if nothing says that the port should be up. */
static const char *reason_to_be_up(const struct health_ctx *ctx)
{
	if (ctx->port->was_up)
		return "it was up";
	if (ctx->port->is_needed)
		return "it is expected to be up";
	return !ctx->shortfall->is_met && ctx_best_of_like(ctx, was_up) ? "like ports are up"
									: NULL;
}

/* A port that was up, or that waits for a subnet manager, has a finding of its own. */
static struct rule_result no_port_is_active(const struct health_ctx *ctx)
{
	bool has_ports = false;

	if (ctx->shortfall->active || ctx->poll->config->expected.count)
		return FINE;
	if (ctx->shortfall->is_uncertain)
		return CANNOT_TELL;
	vec_each(adapter, &ctx->records->adapters) {
		vec_each(port, &adapter->ports) {
			if (!adapter->is_virtual && !port->is_management &&
			    (port->was_up || waits_for_manager(port)))
				return FINE;
			has_ports |= port->has_state && !adapter->is_transient;
		}
	}
	if (!has_ports)
		return FINE;
	return (struct rule_result){
		HEALTH_WARNING, "no port is active", "has no active port",
		.advice = "Check the cables and the switch; where that is fine, give --expect 0"
	};
}

struct rule_result judge_down(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;

	if (!port)
		return no_port_is_active(ctx);
	if (!port->has_state)
		return CANNOT_TELL;

	const char *reason =
		port_is_up(port) || waits_for_manager(port) ? NULL : reason_to_be_up(ctx);

	if (!reason)
		return FINE;

	double phys_state = ctx_gauge(ctx, PORT_PHYS_STATE);
	const char *state =
		phys_state > 0 ? say(" (%s)", phys_state_name((unsigned)phys_state)) : "";
	const char *cause = entity_text(ctx->entity, "down_reason");
	const char *advice = "Check the cable and the switch port";

	if (*cause)
		state = say(" (%s)", cause);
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
	const char *advice = "Reseat or replace the cable";

	if (port->is_bond)
		advice = "Check the bond's members";
	else if (strcmp(mode, "4X SDR") == 0 && port->speed_bps == port->best_bps)
		advice = "Reseat or replace the cable, unless it is XDR, which an old kernel such "
			 "as 6.1 prints so";
	return (struct rule_result){ health, say("%s, %s", speed, better),
				     say("runs at %s%s, %s", speed, *mode ? say(" (%s)", mode) : "",
					 better),
				     advice, .is_change = port->speed_bps < port->best_bps };
}

static uint64_t best_speed(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)adapter;
	return port->best_bps;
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

	uint64_t like_bps = ctx->shortfall->is_met ? 0 : ctx_best_of_like(ctx, best_speed);

	return port->speed_bps < like_bps ? slower(ctx, HEALTH_WARNING, "like ports at", like_bps)
					  : FINE;
}

struct rule_result judge_bond(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;

	if (!port_is_up(port))
		return port->has_state ? NOT_YET_CLEAR : CANNOT_TELL;
	if (port->is_bond && isnan(ctx_gauge(ctx, PORT_BOND_LINKS_UP)))
		return CANNOT_TELL;
	if (!port_lacks_member(port))
		return FINE;

	const char *links =
		say("%" PRIu32 " of %" PRIu32 " links up", port->bond_links_up, port->bond_links);

	return (struct rule_result){
		HEALTH_WARNING, links, say("is a bond with %s, expected all", links),
		.advice = "Find the member in /proc/net/bonding, and check its cable"
	};
}
