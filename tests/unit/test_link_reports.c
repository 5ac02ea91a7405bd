#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <linux/ethtool_netlink.h>

#include "kernel/link_reports.h"
#include "unit.h"

static union request reply;

static int decode(enum link_count count, struct link_report *report)
{
	struct payload payload = { mnl_nlmsg_get_payload(&reply.header),
				   mnl_nlmsg_get_payload_len(&reply.header) };

	return link_report_decode(payload, count, report);
}

TEST(a_count_of_fec_is_its_total_and_an_empty_one_is_absent)
{
	static const uint64_t total_and_lanes[] = { 30, 10, 20 };
	struct link_report report = { 0 };

	reply = netlink_request(0, 0);

	struct nlattr *stats = mnl_attr_nest_start(&reply.header, ETHTOOL_A_FEC_STATS);

	mnl_attr_put_u64(&reply.header, ETHTOOL_A_FEC_STAT_CORRECTED, 9);
	mnl_attr_put(&reply.header, ETHTOOL_A_FEC_STAT_UNCORR, 0, "");
	mnl_attr_put(&reply.header, ETHTOOL_A_FEC_STAT_CORR_BITS, sizeof(total_and_lanes),
		     total_and_lanes);
	mnl_attr_nest_end(&reply.header, stats);
	assert_int_equal(decode(COUNT_CORRECTED_BITS, &report), 0);
	assert_int_equal(report.counts[COUNT_CORRECTED_BITS], 30);
	for (enum link_count count = 0; count < LINK_COUNTS; count++)
		assert_int_equal(report.has[count], count == COUNT_CORRECTED_BITS);
}

TEST(each_reason_has_a_name_and_so_has_one_of_a_later_kernel)
{
	static const struct {
		uint8_t state;
		const char *name;
	} cases[] = { { ETHTOOL_LINK_EXT_STATE_AUTONEG, "autonegotiation" },
		      { ETHTOOL_LINK_EXT_STATE_NO_CABLE, "no cable" },
		      { ETHTOOL_LINK_EXT_STATE_OVERHEAT, "overheated" },
		      { 200, "other" } };

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct link_report report = { 0 };

		reply = netlink_request(0, 0);
		mnl_attr_put_u8(&reply.header, ETHTOOL_A_LINKSTATE_EXT_STATE, cases[i].state);
		assert_int_equal(decode(COUNT_LINK_DOWNS, &report), 0);
		assert_string_equal(report.down_reason, cases[i].name);
		assert_false(report.has[COUNT_LINK_DOWNS]);
	}
}

GROUP(CASE(a_count_of_fec_is_its_total_and_an_empty_one_is_absent),
      CASE(each_reason_has_a_name_and_so_has_one_of_a_later_kernel))
