/*
 * The text of a --since file:
 *
 *   rdmastat-since 1
 *   run boot=0f3c1a52-7b1e-4c6d-9a88-2d5e6f708192 time=81000000000 epoch=1798274400000000000
 *   adapter name=mlx5_0 id=0000:9a:00.0 pci=1
 *   port number=1 was_up=1 best_bps=400000000000 link_downs.read=81000000000
 *   finding slow severity=2 began=21000000000 seen=81000000000 summary=200G,%20was%20400G
 *   counter key=1733020931 total=4096 time=80999000000
 *   end 9170125381
 *
 * A port belongs to the adapter above it, and a finding to the port, adapter or run above it.
 * Fields that are 0 or empty are left out, and texts escape a byte as %XX. The last line has the
 * hash of all before it. Unknown lines and fields are passed over, so the version rises only when a
 * known one changes its meaning.
 */
#pragma once

#include "derive/health/records.h"
#include "derive/period.h"

#define SINCE_VERSION 1

/*
 * Fills an empty @since and @records. Returns 0, -ENOMEM, -EBADMSG for a damaged text, or
 * -EPROTONOSUPPORT for one of a later version. After a failure both are empty.
 */
int since_parse(const char *text, struct since *since, struct records *records);
/* Returns a text that the caller frees, or NULL when memory is short. */
char *since_format(const struct since *since, const struct records *records);
