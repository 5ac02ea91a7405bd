/* The job that finds the selected devices. It sends no command to any of them. */
#pragma once

#include "worker/env.h"

#define CLASS_FOLDER "sys/class/infiniband"

struct device_id {
	uint64_t key; /* one registration: a rename keeps it, registering again does not */
	bool has_netlink;
	bool is_live;		   /* the kernel's, not a saved tree's */
	uint32_t index, last_port; /* with netlink */
	char name[DEVICE_NAME_SIZE];
};

/* None is published when a shortage kept us from looking: the last list is then the best. */
struct discovery_batch {
	struct batch batch;
	SLICE(struct device_id) devices; /* in natural order */
	uint64_t signature;		 /* equal for equal lists */
};

/* Like every *_job_new(), returns NULL when memory is short. pool_retire() frees the job. */
struct job *discovery_job_new(struct env *env);

typedef int (*port_visitor)(void *context, uint32_t port);

/* Visits the ports that netlink told of. A switch has only port 0. */
int device_each_port(const struct device_id *device, port_visitor visit, void *context);
/* The same for any device, from its sysfs @folder where netlink told of none. In any order. */
int device_list_ports(const struct device_id *device, int folder, port_visitor visit,
		      void *context);
