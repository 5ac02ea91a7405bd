/* The notes of --check about the host: what it offers, what it lacks, and how to get that. */
#pragma once

#include "collect/collector.h"

/* @netlink_error is -ENOENT where netlink was not asked. */
void check_host(struct batch *batch, const struct env *env, int netlink_error, bool has_netlink);
