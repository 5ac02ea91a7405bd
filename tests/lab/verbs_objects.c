#define _GNU_SOURCE
#include "verbs_objects.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>

#define PORT 1
#define MAX_GIDS 8

long objects_open(struct objects *objects, const char *device)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	if (!list)
		return -errno;
	for (int i = 0; list[i] && !context; i++)
		if (strcmp(ibv_get_device_name(list[i]), device) == 0)
			context = ibv_open_device(list[i]);
	ibv_free_device_list(list);
	if (!context)
		return -ENODEV;

	objects->context = context;
	long err = objects_add_pds(objects, 1);
	return err ? err : objects_add_cqs(objects, 1);
}

long objects_add_pds(struct objects *objects, long count)
{
	while (count-- > 0) {
		objects->pd = ibv_alloc_pd(objects->context);
		if (!objects->pd)
			return -errno;
	}
	return 0;
}

long objects_add_cqs(struct objects *objects, long count)
{
	while (count-- > 0) {
		objects->cq = ibv_create_cq(objects->context, 16, NULL, NULL, 0);
		if (!objects->cq)
			return -errno;
	}
	return 0;
}

long objects_add_mr(struct objects *objects, size_t bytes, bool huge)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (huge ? MAP_HUGETLB : 0);
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (memory == MAP_FAILED)
		return -errno;
	return ibv_reg_mr(objects->pd, memory, bytes, IBV_ACCESS_LOCAL_WRITE) ? 0 : -errno;
}

/* The port's own IPv4 address, which resolves without a neighbour. */
static struct ibv_ah_attr own_address(struct ibv_context *context)
{
	struct ibv_ah_attr address = { .is_global = 1, .port_num = PORT, .grh.hop_limit = 1 };

	for (uint8_t i = 0; i < MAX_GIDS; i++) {
		address.grh.sgid_index = i;
		if (ibv_query_gid(context, PORT, i, &address.grh.dgid) == 0 &&
		    IN6_IS_ADDR_V4MAPPED(address.grh.dgid.raw))
			break;
	}
	return address;
}

/* The attributes that the verbs specification demands on the way into a state. */
static int required_attributes(enum ibv_qp_type type, enum ibv_qp_state state)
{
	bool datagram = type == IBV_QPT_UD;
	bool reliable = type == IBV_QPT_RC;

	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	case IBV_QPS_RTR:
		if (datagram)
			return 0;
		return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		       (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	case IBV_QPS_RTS:
		if (!reliable)
			return IBV_QP_SQ_PSN;
		return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	default:
		return 0;
	}
}

static int step(struct ibv_qp *qp, enum ibv_qp_state state, uint32_t shift)
{
	int mask = IBV_QP_STATE | required_attributes(qp->qp_type, state);
	/* No two numbers are alike, so a listing that swaps two fields shows. */
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.port_num = PORT,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = ((qp->qp_num ^ 1) + shift) & 0xffffff,
		.rq_psn = (qp->qp_num + 0xabc000 + shift) & 0xffffff,
		.sq_psn = (qp->qp_num + 0x123000 + shift) & 0xffffff,
	};

	if (mask & IBV_QP_AV)
		attr.ah_attr = own_address(qp->context);
	return -ibv_modify_qp(qp, &attr, mask);
}

static int move(struct ibv_qp *qp, const char *state)
{
	static const char *const path[] = {
		[IBV_QPS_RESET] = "reset",
		[IBV_QPS_INIT] = "init",
		[IBV_QPS_RTR] = "rtr",
		[IBV_QPS_RTS] = "rts",
	};
	int err = 0;

	if (strcmp(state, "err") == 0) {
		/* No transition leads from reset to error. */
		if (qp->state == IBV_QPS_RESET)
			err = step(qp, IBV_QPS_INIT, 0);
		return err ? err : step(qp, IBV_QPS_ERR, 0);
	}
	while (!err && qp->state < IBV_QPS_RTS && strcmp(state, path[qp->state]) != 0)
		err = step(qp, qp->state + 1, 0);
	if (!err && (qp->state > IBV_QPS_RTS || strcmp(state, path[qp->state]) != 0))
		return -EINVAL;
	return err;
}

static enum ibv_qp_type parse_type(const char *type)
{
	if (strcmp(type, "ud") == 0)
		return IBV_QPT_UD;
	return strcmp(type, "uc") == 0 ? IBV_QPT_UC : IBV_QPT_RC;
}

long objects_add_qps(struct objects *objects, long count, const char *state, const char *type,
		     uint32_t depth)
{
	long last = 0;

	while (count-- > 0) {
		struct ibv_qp_init_attr init = {
			.send_cq = objects->cq,
			.recv_cq = objects->cq,
			.qp_type = parse_type(type),
			.cap = { .max_send_wr = depth, .max_recv_wr = 2 * depth },
		};

		if (objects->created - objects->destroyed == MAX_QPS)
			return -ENOSPC;
		struct ibv_qp *qp = ibv_create_qp(objects->pd, &init);
		if (!qp)
			return -errno;
		objects->qps[objects->created++ % MAX_QPS] = qp;
		int err = move(qp, state);
		if (err)
			return err;
		last = qp->qp_num;
	}
	return last;
}

long objects_reconnect_newest_qp(struct objects *objects, uint32_t shift)
{
	int err = objects->created == objects->destroyed ? -ENOENT : 0;

	for (enum ibv_qp_state state = IBV_QPS_RESET; !err && state <= IBV_QPS_RTS; state++)
		err = step(objects->qps[(objects->created - 1) % MAX_QPS], state, shift);
	return err;
}

long objects_destroy_oldest_qps(struct objects *objects, long count)
{
	while (count-- > 0) {
		if (objects->created == objects->destroyed)
			return -ENOENT;
		int err = ibv_destroy_qp(objects->qps[objects->destroyed++ % MAX_QPS]);
		if (err)
			return -err;
	}
	return 0;
}
