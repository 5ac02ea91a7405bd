/* The rules on the PCIe path from an adapter to its root port. */
#include <inttypes.h>

#include "collect/device/pcie.h"
#include "derive/health/rules/health_ctx.h"

#define TOLERATED_CORRECTABLE_ERRORS 100 /* an hour */

static const char *link_text(const struct health_ctx *ctx, struct pcie_link link)
{
	char speed[NUMBER_SIZE];

	text_put_real(speed, link.speed_mts / 1000.0);
	return say("%s GT/s x%" PRIu32, speed, link.width);
}

static uint64_t speed_of_one_link(const struct port_record *port)
{
	return port->best_bps / (port->has_backup_links ? 1 : MAX(port->bond_links, 1));
}

struct rule_result judge_pcie_link(const struct health_ctx *ctx)
{
	const struct pcie_batch *pcie = ctx_batch(ctx, &pcie_collector);
	const struct pcie_hop *worst = NULL;
	uint64_t port_bps = 0, path_bps = UINT64_MAX, intact_bps = UINT64_MAX;

	if (!pcie || !pcie->hops.count)
		return CANNOT_TELL;
	vec_each(hop, &pcie->hops) {
		path_bps = MIN(path_bps, hop->bandwidth_bps);
		intact_bps =
			MIN(intact_bps, MAX(pcie_bandwidth_bps(hop->most), hop->bandwidth_bps));
		if ((hop->now.speed_mts < hop->most.speed_mts ||
		     hop->now.width < hop->most.width) &&
		    (!worst || hop->bandwidth_bps < worst->bandwidth_bps))
			worst = hop;
	}
	if (!worst)
		return pcie->lacks_hop ? CANNOT_TELL : FINE;
	/* Cards often have more in their ports together than in their slot, so one port decides. */
	vec_each(port, &ctx->adapter->ports)
		port_bps = MAX(port_bps, speed_of_one_link(port));

	bool is_too_narrow = path_bps < MIN(port_bps, intact_bps);
	const char *now = link_text(ctx, worst->now);
	const char *harm = is_too_narrow
				   ? say(", on a path too narrow for %s", speed_text(ctx, port_bps))
				   : "";

	return (struct rule_result){
		critical_if(is_too_narrow), say("PCIe %s", now),
		say("has a PCIe link of %s at %s, expected %s%s", now, worst->address,
		    link_text(ctx, worst->most), harm),
		.advice = "Reseat the card and its riser, and check the BIOS's settings"
	};
}

struct rule_result judge_pcie_errors(const struct health_ctx *ctx)
{
	static const char advice[] = "See the kernel's log for AER, and reseat the card";
	struct rise grave = ctx_rise(ctx, DEVICE_PCIE_GRAVE_ERRORS, HOUR_NS);
	struct rise uncorrected = ctx_rise(ctx, DEVICE_PCIE_UNCORRECTABLE_ERRORS, HOUR_NS);
	struct rise corrected = ctx_rise(ctx, DEVICE_PCIE_CORRECTABLE_ERRORS, HOUR_NS);

	if (grave.count)
		return too_many(ctx, HEALTH_CRITICAL, "uncorrectable PCIe error", grave, 0, advice);
	/* The rest are unsupported requests, which a program that probes a device can cause. */
	if (uncorrected.count)
		return too_many(ctx, HEALTH_WARNING, "uncorrectable PCIe error", uncorrected, 0,
				advice);
	if (corrected.in_window > TOLERATED_CORRECTABLE_ERRORS)
		return too_many(ctx, HEALTH_WARNING, "correctable PCIe error", corrected,
				TOLERATED_CORRECTABLE_ERRORS, advice);
	return FINE;
}
