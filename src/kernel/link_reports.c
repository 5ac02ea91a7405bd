#include "kernel/link_reports.h"

#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "base/vec.h"

/* From linux/ethtool_netlink.h, whose older copies lack some of these. */
enum {
	MSG_LINKSTATE_GET = 6,
	MSG_PAUSE_GET = 21,
	MSG_FEC_GET = 29,
	A_HEADER = 1,
	A_HEADER_DEV_NAME = 2,
	A_HEADER_FLAGS = 3,
	FLAG_COMPACT_BITSETS = 1,
	FLAG_STATS = 4,
	A_STATS = 5, /* of both pause and FEC */
	A_LINKSTATE_EXT_STATE = 5,
	A_LINKSTATE_EXT_DOWN_CNT = 7,
};

static const struct {
	uint8_t command;
	uint16_t attribute;
} sources[LINK_COUNTS] = {
	[COUNT_TX_PAUSE] = { MSG_PAUSE_GET, 2 },
	[COUNT_RX_PAUSE] = { MSG_PAUSE_GET, 3 },
	[COUNT_CORRECTED_BITS] = { MSG_FEC_GET, 4 },
	[COUNT_UNCORRECTED_BLOCKS] = { MSG_FEC_GET, 3 },
	[COUNT_LINK_DOWNS] = { MSG_LINKSTATE_GET, A_LINKSTATE_EXT_DOWN_CNT },
};

/* By enum ethtool_link_ext_state. */
static const char *const down_reasons[] = {
	"autonegotiation", "link training", "logical mismatch", "bad signal",
	"no cable",	   "cable fault",   "EEPROM fault",	"calibration",
	"power budget",	   "overheated",    "module fault",
};

static int decode_link_state(struct payload payload, struct link_report *report)
{
	struct attrs attrs = attrs_of(payload);

	while (attrs_next(&attrs)) {
		if (attrs.type == A_LINKSTATE_EXT_STATE) {
			uint8_t state = attr_u8(&attrs);

			report->down_reason =
				state < LENGTH(down_reasons) ? down_reasons[state] : "other";
		} else if (attrs.type == A_LINKSTATE_EXT_DOWN_CNT) {
			report->counts[COUNT_LINK_DOWNS] = attr_u32(&attrs);
			report->has[COUNT_LINK_DOWNS] = !attrs.err;
		}
	}
	return attrs.err;
}

static int decode_pfc(struct payload payload, struct link_report *report)
{
	struct attrs reply = attrs_of(payload);

	if (!attrs_find(&reply, DCB_ATTR_IEEE))
		return reply.err;

	struct attrs ieee = attrs_of(reply.value);

	if (attrs_find(&ieee, DCB_ATTR_IEEE_PFC) && ieee.value.size >= sizeof(struct ieee_pfc)) {
		report->counts[COUNT_PFC_MASK] =
			((const uint8_t *)ieee.value.bytes)[offsetof(struct ieee_pfc, pfc_en)];
		report->has[COUNT_PFC_MASK] = true;
	}
	return ieee.err;
}

int link_report_decode(struct payload payload, enum link_count count, struct link_report *report)
{
	struct attrs reply = attrs_of(payload);

	if (count == COUNT_PFC_MASK)
		return decode_pfc(payload, report);
	if (count == COUNT_LINK_DOWNS)
		return decode_link_state(payload, report);
	if (!attrs_find(&reply, A_STATS))
		return reply.err;

	struct attrs stats = attrs_of(reply.value);

	/*
	 * A count of FEC is its total and then each lane's share, or empty if the driver has none.
	 */
	while (attrs_next(&stats)) {
		for (enum link_count each = 0; each < LINK_COUNTS; each++) {
			if (sources[each].command != sources[count].command ||
			    sources[each].attribute != stats.type ||
			    stats.value.size < sizeof(uint64_t))
				continue;
			memcpy(&report->counts[each], stats.value.bytes, sizeof(uint64_t));
			report->has[each] = true;
		}
	}
	return stats.err;
}

struct question {
	enum link_count count;
	struct link_report *report;
};

static int on_reply(void *context, struct payload payload)
{
	const struct question *question = context;

	return link_report_decode(payload, question->count, question->report);
}

static int ask(struct netlink_stock *stock, const char *netdev, uint32_t flags,
	       struct question question)
{
	union request request = genl_request(sources[question.count].command);
	struct nlattr *header = mnl_attr_nest_start(&request.header, A_HEADER);

	mnl_attr_put_strz(&request.header, A_HEADER_DEV_NAME, netdev);
	mnl_attr_put_u32(&request.header, A_HEADER_FLAGS, flags | FLAG_COMPACT_BITSETS);
	mnl_attr_nest_end(&request.header, header);
	return genl_ask(stock, GENL_ETHTOOL, &request, on_reply, &question);
}

static int ask_dcb(const char *netdev, struct question question)
{
	union request request = netlink_request(RTM_GETDCB, 0);

	*(struct dcbmsg *)mnl_nlmsg_put_extra_header(&request.header, sizeof(struct dcbmsg)) =
		(struct dcbmsg){ .cmd = DCB_CMD_IEEE_GET };
	mnl_attr_put_strz(&request.header, DCB_ATTR_IFNAME, netdev);
	return dcb_ask(&request, on_reply, &question);
}

int link_report_ask(struct netlink_stock *stock, const char *netdev, enum link_count count,
		    struct link_report *report)
{
	if (count == COUNT_PFC_MASK)
		return ask_dcb(netdev, (struct question){ count, report });
	if (report->was_asked[count])
		return 0;
	for (enum link_count each = 0; each < LINK_COUNTS; each++)
		report->was_asked[each] |= sources[each].command == sources[count].command;
	return ask(stock, netdev, FLAG_STATS, (struct question){ count, report });
}

int link_report_ask_reason(struct netlink_stock *stock, const char *netdev,
			   struct link_report *report)
{
	return ask(stock, netdev, 0, (struct question){ COUNT_LINK_DOWNS, report });
}
