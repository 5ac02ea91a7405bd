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

static inline int pod_compare(const void *a, const void *b)
{
	return strcmp(((const struct pod *)a)->uid, ((const struct pod *)b)->uid);
}

/* NULL if the batch is NULL or lacks the pod. */
static inline const struct pod *pod_find(const struct pods_batch *batch, const char *uid)
{
	if (!batch || !batch->pods.count || !*uid)
		return NULL;
	return bsearch(&(struct pod){ .uid = uid }, batch->pods.at, batch->pods.count,
		       sizeof(struct pod), pod_compare);
}
