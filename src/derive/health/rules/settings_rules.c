/* The rules on how an adapter is set up for programs to use. */
#include <inttypes.h>

#include "derive/health/rules/health_ctx.h"

static uint64_t had_address(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)adapter;
	return port->has_first_gid;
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
	if (port->gid->is_routable || (!port->has_first_gid && !ctx_best_of_like(ctx, had_address)))
		return FINE;
	return (struct rule_result){ HEALTH_WARNING, "no routable GID",
				     say("has no routable RoCE v2 address, though %s",
					 port->has_first_gid ? "it had one" : "like ports do"),
				     .advice = "Give its netdev an IP address" };
}

static uint64_t had_uverbs(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)port;
	return adapter->had_uverbs;
}

struct rule_result judge_uverbs(const struct health_ctx *ctx)
{
	const struct adapter_record *adapter = ctx->adapter;

	if (adapter->has_uverbs != NO)
		return adapter->has_uverbs == YES ? FINE : CANNOT_TELL;
	if (!adapter->had_uverbs && !ctx_best_of_like(ctx, had_uverbs))
		return FINE;
	return (struct rule_result){
		HEALTH_WARNING, "no uverbs entry",
		say("has no uverbs entry, though %s, so no program can open it",
		    adapter->had_uverbs ? "it had one" : "like devices do"),
		.advice = "See the kernel's log, and reload its driver"
	};
}

/* A port that is down, such as a spare, need not be set up. */
static uint64_t gauge_setting(const struct port_record *port, enum metric_id id)
{
	double value = port->entity && port_is_up(port) ? entity_value(port->entity, id) : NAN;

	return isnan(value) ? NO_VALUE : (uint64_t)value;
}

static uint64_t text_setting(const struct entity *entity, const char *label)
{
	const char *text = entity ? entity_text(entity, label) : "";

	return *text ? hash_text(text) : NO_VALUE;
}

static uint64_t mtu(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)adapter;
	return gauge_setting(port, PORT_MTU);
}

static uint64_t pfc_priorities(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)adapter;
	return gauge_setting(port, PORT_PFC_PRIORITIES);
}

static uint64_t gid_index(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)adapter;
	return port_is_up(port) && port->gid && port->gid->is_routable ? port->gid->index
								       : NO_VALUE;
}

static uint64_t pkeys(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)adapter;
	return text_setting(port_is_up(port) ? port->entity : NULL, "pkeys");
}

static uint64_t firmware(const struct adapter_record *adapter, const struct port_record *port)
{
	(void)port;
	return text_setting(adapter_entity(adapter), "firmware");
}

static const struct compared {
	const char *name;
	peer_value *value_of;
	enum rule_subject subject;
	const char *label; /* that holds it, if it is a text */
} settings[] = {
	{ "MTU", mtu, OF_PORT, NULL },
	{ "P_Keys", pkeys, OF_PORT, "pkeys" },
	{ "PFC priorities", pfc_priorities, OF_PORT, NULL },
	{ "GID index", gid_index, OF_PORT, NULL },
	{ "firmware", firmware, OF_DEVICE, "firmware" },
};

static const char *setting_text(const struct health_ctx *ctx, const struct compared *setting,
				const struct entity *entity, uint64_t value)
{
	if (setting->label)
		return entity ? entity_text(entity, setting->label) : "";
	return say(setting->value_of == pfc_priorities ? "0x%02" PRIx64 : "%" PRIu64, value);
}

/* Even where no value has a majority: a further port that goes wrong must not clear the others. */
static struct rule_result compare_setting(const struct health_ctx *ctx,
					  const struct compared *setting)
{
	uint64_t value = setting->value_of(ctx->adapter, ctx->port);

	if (value == NO_VALUE)
		return FINE;

	struct comparison like = ctx_compare(ctx, setting->value_of);

	if (!peers_are_enough(&like.peers) || value == like.peers.usual)
		return FINE;

	const char *own =
		say("%s %s", setting->name, setting_text(ctx, setting, ctx->entity, value));

	return (struct rule_result){ HEALTH_WARNING, own,
				     say("has %s, though like %s have %s", own,
					 ctx->port ? "ports" : "devices",
					 setting_text(ctx, setting, like.usual, like.peers.usual)),
				     .advice = "Set them all up alike" };
}

struct rule_result judge_settings(const struct health_ctx *ctx)
{
	const struct port_record *port = ctx->port;
	uint64_t own_mtu = port ? mtu(ctx->adapter, port) : NO_VALUE;

	if (port && !port_is_up(port))
		return port->has_state ? NOT_YET_CLEAR : CANNOT_TELL;
	/* Of a virtual function only the MTU is compared. It may fall when a pod gives it back. */
	if (ctx->adapter->is_virtual)
		return port && !ctx->adapter->is_software ? compare_setting(ctx, &settings[0])
							  : FINE;
	if (port && own_mtu < port->best_mtu)
		return (struct rule_result){
			HEALTH_WARNING,
			say("MTU %" PRIu64 ", was %" PRIu32, own_mtu, port->best_mtu),
			say("has MTU %" PRIu64 ", was %" PRIu32, own_mtu, port->best_mtu),
			.advice = "Restore it: connections between unequal MTUs hang"
		};
	for (const struct compared *each = settings; each < settings + LENGTH(settings); each++) {
		struct rule_result result = each->subject == (port ? OF_PORT : OF_DEVICE)
						    ? compare_setting(ctx, each)
						    : FINE;

		if (result.health)
			return result;
	}
	return port && port->best_mtu && own_mtu == NO_VALUE ? CANNOT_TELL : FINE;
}
