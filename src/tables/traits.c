#include "tables/traits.h"

#include <fnmatch.h>
#include <string.h>

#include "base/vec.h"

static const struct standard_counter standard[] = {
	{ "symbol_error", 16, 1, .lean = true },
	{ "link_error_recovery", 8, 1, .lean = true },
	{ "link_downed", 8, 1, .lean = true },
	{ "port_rcv_errors", 16, 1, .lean = true },
	{ "port_rcv_remote_physical_errors", 16, 1, .lean = true },
	{ "local_link_integrity_errors", 4, 1, .lean = true },
	{ "excessive_buffer_overrun_errors", 4, 1, .lean = true },
	{ "port_xmit_wait", 32, 1, .lean = true },
	{ "port_rcv_switch_relay_errors", 16, 1, .lean = false },
	{ "port_xmit_discards", 16, 1, .lean = false },
	{ "port_xmit_constraint_errors", 8, 1, .lean = false },
	{ "port_rcv_constraint_errors", 8, 1, .lean = false },
	{ "VL15_dropped", 16, 1, .lean = false },
	{ "port_xmit_data", 32, 4, .may_be_wide = true },
	{ "port_rcv_data", 32, 4, .may_be_wide = true },
	{ "port_xmit_packets", 32, 1, .may_be_wide = true },
	{ "port_rcv_packets", 32, 1, .may_be_wide = true },
	{ "unicast_xmit_packets", 64, 1, .lean = false },
	{ "unicast_rcv_packets", 64, 1, .lean = false },
	{ "multicast_xmit_packets", 64, 1, .lean = false },
	{ "multicast_rcv_packets", 64, 1, .lean = false },
	{ "port_xmit_data_64", 64, 4, .lean = false },
	{ "port_rcv_data_64", 64, 4, .lean = false },
};

static const char *const levels[] = {
	"active_*",	     /* bnxt_re */
	"watermark_*",	     /* bnxt_re */
	"db_fifo_register",  /* bnxt_re */
	"DRIVER_CtxtsOpen",  /* hfi1 */
	"num_qps_congested", /* mana */
	"num_qps_recovered", /* mana */
	"current_rate",	     /* mana */
};

/* Drivers name their error counters freely, but from few words. Letter case is ignored. */
static const char *const troubles[] = {
	"*err",		  "*err[!e]*",	 "*drop*",    "*discard*",
	"*nak*",	  "*timeout*",	 "*retrans*", "*exceed*",
	"*out_of_*",	  "*outof*",	 "*outouf*",  "*_oos*",
	"*dup*",	  "*overflow*",	 "*oflow",    "*ovf",
	"*link_downed",	  "*inval*",	 "*flush*",   "?q_num_*",
	"*icrc*",	  "*mismatch*",	 "*no_perm",  "*malformed*",
	"*unsup*",	  "*unaligned*", "missing_*", "*_remote_*events",
	"no_completion*", "*truncated*", "*noroutes",
};

static const char *const port_only[] = {
	"rp_cnp_*",		      /* mlx5 */
	"np_cnp_sent",		      /* mlx5 */
	"np_ecn_marked_roce_packets", /* mlx5 */
	"rx_icrc_encapsulated",	      /* mlx5 */
};

static const char *const all_ones_is_absent[] = {
	"req_[rt]x_*",	/* ionic */
	"resp_[rt]x_*", /* ionic */
	"[rt]x_rdma_*", /* ionic */
};

static bool matches_any(const char *const *globs, size_t count, const char *name, int flags)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(globs[i], name, flags) == 0)
			return true;
	return false;
}

const struct standard_counter *trait_standard(const char *name)
{
	for (size_t i = 0; i < LENGTH(standard); i++)
		if (strcmp(standard[i].name, name) == 0)
			return &standard[i];
	return NULL;
}

bool trait_is_level(const char *name)
{
	return matches_any(levels, LENGTH(levels), name, 0);
}

bool trait_is_setting(const char *name)
{
	return strcmp(name, "lifespan") == 0;
}

bool trait_is_trouble(const char *name)
{
	return matches_any(troubles, LENGTH(troubles), name, FNM_CASEFOLD);
}

bool trait_all_ones_is_absent(const char *name)
{
	return matches_any(all_ones_is_absent, LENGTH(all_ones_is_absent), name, 0);
}

bool trait_is_port_only(const char *name)
{
	return matches_any(port_only, LENGTH(port_only), name, 0);
}
