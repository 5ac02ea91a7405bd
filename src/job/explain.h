/* The notes behind --check: what this host offers, what it lacks, and how to get that. */
#pragma once

#include "job/adapter.h"
#include "source/ethtool.h"

/* @netlink_error is -ENOENT where netlink was not asked. */
void explain_host(struct batch *batch, const struct env *env, int netlink_error, bool has_netlink);
/* After the adapter's ports and its @own counters have been read, and before adapter_end(). */
void explain_adapter(struct batch *batch, const struct adapter *adapter, const struct counters *own,
		     const char *driver);
/* For a netdev whose statistics have been read. */
void explain_pause(struct batch *batch, const char *netdev, const struct pause_layout *layout);
