/* Judges every adapter and port, for the findings, the `health` gauges and the node's verdict. */
#pragma once

#include "derive/health/judgement.h"

/* Call it while the snapshot still has the readings that are not selected. */
void derive_health(struct snapshot *snapshot, const struct poll_state *poll,
		   const struct usage *usage, struct entity *host, uint64_t to_epoch_ns,
		   int64_t utc_offset_s, struct records *records, struct alerts *alerts);
