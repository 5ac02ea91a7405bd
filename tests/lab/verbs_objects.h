/* The verbs objects of the test program. Every function returns a negative errno on failure. */
#ifndef VERBS_OBJECTS_H
#define VERBS_OBJECTS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define MAX_QPS (1 << 17)

/* Nothing but queue pairs is ever released: the rest lives as long as the process. */
struct objects {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	/* A circular queue, from the oldest to the newest. */
	struct ibv_qp *qps[MAX_QPS];
	size_t created;
	size_t destroyed;
};

long objects_open(struct objects *objects, const char *device);
long objects_add_pds(struct objects *objects, long count);
long objects_add_cqs(struct objects *objects, long count);
long objects_add_mr(struct objects *objects, size_t bytes, bool huge);

/*
 * state is reset, init, rtr, rts or err; type is rc, uc or ud. The receive queue is twice as
 * deep as the send queue. Returns the last queue pair's number.
 */
long objects_add_qps(struct objects *objects, long count, const char *state, const char *type,
		     uint32_t depth);
long objects_reconnect_newest_qp(struct objects *objects, uint32_t shift);
long objects_destroy_oldest_qps(struct objects *objects, long count);

#endif
