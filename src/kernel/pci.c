#include "kernel/pci.h"

#include <string.h>

#include "base/text.h"
#include "kernel/file.h"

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

bool pci_parse_aer_total(const char *text, uint64_t *total)
{
	const char *at = text_find_field(text, "TOTAL_ERR_");

	if (!at)
		return false;
	at += strcspn(at, " \n");
	text_skip_blanks(&at);
	return text_take_u64(&at, total);
}

uint64_t pcie_bandwidth_bps(struct pcie_link link)
{
	uint64_t raw_bps = (uint64_t)link.speed_mts * link.width * 1000000;

	/* 8b/10b up to PCIe 2, 128b/130b up to PCIe 5, and none since. */
	if (link.speed_mts <= 5000)
		return raw_bps * 8 / 10;
	return link.speed_mts <= 32000 ? raw_bps * 128 / 130 : raw_bps;
}

int pci_is_virtual(int parent, const char *path)
{
	int dir = dir_open(parent, path);
	bool is_virtual = file_exists(dir, "physfn") || file_exists(dir, "sfnum");

	fd_close(dir);
	return dir < 0 ? dir : is_virtual;
}
