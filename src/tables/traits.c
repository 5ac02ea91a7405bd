#include "tables/traits.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "base/vec.h"
#include "tables/metrics.h"

static const struct standard_counter standard[] = {
	{ "symbol_error", 16, 1, .flags = LEAN },
	{ "link_error_recovery", 8, 1, .flags = LEAN },
	{ "link_downed", 8, 1, .flags = LEAN },
	{ "port_rcv_errors", 16, 1, .flags = LEAN },
	{ "port_rcv_remote_physical_errors", 16, 1, .flags = LEAN },
	{ "local_link_integrity_errors", 4, 1, .flags = LEAN },
	{ "excessive_buffer_overrun_errors", 4, 1, .flags = LEAN },
	{ "port_xmit_wait", 32, 1, .flags = LEAN | CONGESTION | TRACE_TRACK },
	{ "port_rcv_switch_relay_errors", 16, 1, .flags = 0 },
	{ "port_xmit_discards", 16, 1, .flags = 0 },
	{ "port_xmit_constraint_errors", 8, 1, .flags = 0 },
	{ "port_rcv_constraint_errors", 8, 1, .flags = 0 },
	{ "VL15_dropped", 16, 1, .flags = 0 },
	{ "port_xmit_data", 32, 4, .may_be_wide = true },
	{ "port_rcv_data", 32, 4, .may_be_wide = true },
	{ "port_xmit_packets", 32, 1, .may_be_wide = true },
	{ "port_rcv_packets", 32, 1, .may_be_wide = true },
	{ "unicast_xmit_packets", 64, 1, .flags = 0 },
	{ "unicast_rcv_packets", 64, 1, .flags = 0 },
	{ "multicast_xmit_packets", 64, 1, .flags = 0 },
	{ "multicast_rcv_packets", 64, 1, .flags = 0 },
	{ "port_xmit_data_64", 64, 4, .flags = 0 },
	{ "port_rcv_data_64", 64, 4, .flags = 0 },
};

/* Rows match whatever the letter case. A row's globs are separated by spaces. */
static const struct {
	enum trait trait;
	const char *globs;
} rows[] = {
	{ TRAIT_SETTING, "lifespan" },
	{ TRAIT_GAUGE, "active_* watermark_* db_fifo_register" },		/* bnxt_re */
	{ TRAIT_GAUGE, "DRIVER_CtxtsOpen" },					/* hfi1 */
	{ TRAIT_GAUGE, "num_qps_congested num_qps_recovered current_rate" },	/* mana */
	{ TRAIT_PORT_ONLY, "rp_cnp_* np_cnp_sent np_ecn_marked_roce_packets" }, /* mlx5 */
	{ TRAIT_PORT_ONLY, "rx_icrc_encapsulated" },				/* mlx5 */
	{ TRAIT_LEAN, "packet_seq_err req_cqe_error" },				/* mlx5 */
	{ TRAIT_IWARP_ONLY, "tcpRetransSegs" },					/* irdma */
	{ TRAIT_ALL_ONES_IS_ABSENT, "req_[rt]x_* resp_[rt]x_* [rt]x_rdma_*" },	/* ionic */

	/* Drivers name their error counters freely, but from few words. */
	{ TRAIT_ERRORS, "*err *err[!e]* *drop* *discard* *nak* *timeout* *retrans* *exceed*" },
	{ TRAIT_ERRORS, "*out_of_* *outof* *outouf* *_oos* *dup* *overflow* *oflow *ovf" },
	{ TRAIT_ERRORS, "*link_downed *inval* *flush* ?q_num_* *icrc* *mismatch* *no_perm" },
	{ TRAIT_ERRORS, "*malformed* *unsup* *unaligned* missing_* *_remote_*events" },
	{ TRAIT_ERRORS,
	  "no_completion* *truncated* *noroutes *retx* RTO RNR* *out?of?order* *Ovr*" },
};

const struct standard_counter *trait_standard(const char *name)
{
	for (size_t i = 0; i < LENGTH(standard); i++)
		if (strcmp(standard[i].name, name) == 0)
			return &standard[i];
	return NULL;
}

bool has_trait(const char *name, enum trait trait)
{
	for (size_t row = 0; row < LENGTH(rows); row++) {
		char globs[128], *rest = globs;

		text_copy(globs, sizeof(globs), rows[row].globs);
		while (rows[row].trait == trait && rest)
			if (fnmatch(strsep(&rest, " "), name, FNM_CASEFOLD) == 0)
				return true;
	}
	return false;
}
