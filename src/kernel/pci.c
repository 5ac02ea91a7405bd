#include "kernel/pci.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define FASTEST_SPEED_MTS 1024000
#define WIDEST_LINK 32

bool pci_parse_speed(const char *text, uint32_t *speed_mts)
{
	uint64_t speed;

	if (!text_take_decimal(&text, 1000, &speed) || !text_take(&text, " GT/s") || !speed ||
	    speed > FASTEST_SPEED_MTS)
		return false;
	*speed_mts = (uint32_t)speed;
	return true;
}

bool pci_parse_width(const char *text, uint32_t *width)
{
	uint64_t lanes;

	if (!text_to_u64(text, &lanes) || !lanes || lanes > WIDEST_LINK)
		return false;
	*width = (uint32_t)lanes;
	return true;
}

bool pci_parse_aer(const char *text, struct aer_counts *out)
{
	const char *total = text_find_field(text, "TOTAL_ERR_");
	const char *unsupported = text_find_field(text, "UnsupReq");
	struct aer_counts counts = { 0 };

	if (!total)
		return false;
	total += strcspn(total, " \n");
	text_skip_blanks(&total);
	if (!text_take_u64(&total, &counts.total) ||
	    (unsupported && !text_take_u64(&unsupported, &counts.unsupported_requests)))
		return false;
	out->total = counts.total;
	out->unsupported_requests = MIN(counts.unsupported_requests, counts.total);
	return true;
}

uint64_t pcie_bandwidth_bps(struct pcie_link link)
{
	uint64_t raw_bps = (uint64_t)link.speed_mts * link.width * 1000000;

	/* 8b/10b up to PCIe 2, 128b/130b up to PCIe 5, and none since. */
	if (link.speed_mts <= 5000)
		return raw_bps * 8 / 10;
	return link.speed_mts <= 32000 ? raw_bps * 128 / 130 : raw_bps;
}
