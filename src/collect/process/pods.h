/*
 * The names of Kubernetes pods. The kubelet keeps a link for each container in /var/log/containers,
 * which anyone may read, and whose target names the pod's namespace, name and UID.
 */
#pragma once

#include "collect/collector.h"

struct pod {
	const char *uid, *name, *namespace_name;
};

struct pods_batch {
	struct batch batch;
	VEC(struct pod) pods; /* by UID, once for each container */
};

extern const struct collector pods_collector;

/* NULL if the batch is NULL or lacks the pod. */
const struct pod *pod_find(const struct pods_batch *batch, const char *uid);
