/*
 * The small requests of ethtool's netlink, and DCB's. Each takes the RTNL lock and may block:
 * workers only. On mlx5 they cost one to four firmware commands, where all the statistics cost 39.
 */
#pragma once

#include "kernel/netlink.h"

enum link_count {
	COUNT_TX_PAUSE,
	COUNT_RX_PAUSE,
	COUNT_CORRECTED_BITS,
	COUNT_UNCORRECTED_BLOCKS,
	COUNT_LINK_DOWNS,
	COUNT_PFC_MASK, /* no count, but a bit for each priority */
	LINK_COUNTS
};

/* All zeros is a report with nothing in it. Each reply adds what the driver knows. */
struct link_report {
	uint64_t counts[LINK_COUNTS];
	bool has[LINK_COUNTS];
	bool was_asked[LINK_COUNTS];
	const char *down_reason; /* a constant, or NULL */
};

/* Sends the request that gives @count, unless @report has had it. Returns 0 or a negative errno. */
int link_report_ask(struct netlink_stock *stock, const char *netdev, enum link_count count,
		    struct link_report *report);
/* The same for .down_reason, which a netdev gives only while it is set up and has no carrier. */
int link_report_ask_reason(struct netlink_stock *stock, const char *netdev,
			   struct link_report *report);
/* Decodes the reply to the request for @count. */
int link_report_decode(struct payload payload, enum link_count count, struct link_report *report);
