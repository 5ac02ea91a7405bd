// SPDX-License-Identifier: MIT
/*
 * Test-only module that gives Soft-RoCE devices what only hardware drivers have, so that
 * real verbs programs can own queue pairs with driver attributes, counter sets and faults.
 *
 * It takes every rxe device that is created after it loads and whose name starts with
 * "hook". Each gets the byte counters of later kernels, and hook99 also mlx5's counters of
 * timeouts and ECN marks. Each has a folder /sys/kernel/debug/rxe_hooks/NAME:
 *
 *   queries      tally of QP queries, each of which would be a firmware command
 *   query_ms     how long a query takes
 *   hold_from    queries block, uninterruptibly, while the tally is at least this (0: off)
 *   hold_set     reading the counter set with this id blocks likewise (0: off)
 *   fail_from    queries of QPs with at least this number fail (0: off)
 *   attributes   1: QPs carry a driver table with hns's keys and a value of every type
 *   driver_type  1: new UD QPs get the type that EFA's have, hidden from a plain dump
 *   descending   1: new QPs get falling numbers, so that they land behind a running dump
 *   renumbered   tally of those QPs; lower it, and their numbers are used again
 *   packet_bytes each packet that the port really sends adds this much to sent_bytes
 *   still_psns   1: queries give sequence numbers that never move
 *   psns         write "LQPN SQ RATE" to add to what queries give as that QP's SQ number; from
 *                then on that number and the port's sent_pkts also rise by RATE a second
 *   count        write "TID COUNTER N" to add N in that thread's set; TID 0 is the port
 *
 * Devices keep pointers into this module, so it can't be unloaded.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/llist.h>
#include <linux/module.h>
#include <net/netlink.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_counter.h>

#define MAX_COUNTERS 32
#define HIGHEST_QPN 0xffffff
#define PSN_MASK 0xffffff
#define MAX_FLOWS 16

/* Packets of one QP that Soft-RoCE would take too long to send. */
struct flow {
	u32 lqpn;
	u64 sq_added;
	u64 streamed, rate, since_ns;
};

struct hooked {
	struct llist_node node;
	struct ib_device *device;
	struct dentry *folder;

	atomic_t queries;
	u32 query_ms;
	u32 hold_from;
	u32 hold_set;
	u32 fail_from;
	bool attributes;
	bool driver_type;
	bool descending;
	atomic_t renumbered;
	bool still_psns;
	u32 packet_bytes;
	struct flow flows[MAX_FLOWS];

	u64 port_extra[MAX_COUNTERS];
	struct xarray sets;
};

/* Newest first, and never freed: a device's hooks still run after its clients are removed. */
static LLIST_HEAD(all_hooked);
static struct dentry *root;
static struct ib_device_ops rxe;
static struct rdma_stat_desc descs[MAX_COUNTERS];
static int counter_count;
static DEFINE_SPINLOCK(flows_lock);

static struct hooked *find(const struct ib_device *device)
{
	struct hooked *hooked;

	llist_for_each_entry(hooked, READ_ONCE(all_hooked.first),
			     node) if (hooked->device == device) return hooked;
	return NULL;
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct hooked *hooked = find(qp->device);
	int err = rxe.create_qp(qp, init, udata);

	if (err || !udata)
		return err;
	if (hooked->driver_type && qp->qp_type == IB_QPT_UD)
		qp->qp_type = IB_QPT_DRIVER;
	if (hooked->descending)
		qp->qp_num = HIGHEST_QPN - atomic_inc_return(&hooked->renumbered);
	return 0;
}

static u64 streamed(const struct flow *flow, u64 now_ns)
{
	return flow->streamed +
	       mul_u64_u64_div_u64(flow->rate, now_ns - flow->since_ns, NSEC_PER_SEC);
}

static void shift_psns(const struct hooked *hooked, u32 lqpn, struct ib_qp_attr *attr)
{
	spin_lock(&flows_lock);
	for (const struct flow *flow = hooked->flows; flow < hooked->flows + MAX_FLOWS; flow++) {
		if (flow->lqpn != lqpn)
			continue;
		attr->sq_psn =
			(attr->sq_psn + flow->sq_added + streamed(flow, ktime_get_ns())) & PSN_MASK;
	}
	spin_unlock(&flows_lock);
	if (hooked->still_psns)
		attr->sq_psn = attr->rq_psn = 0;
}

static u64 all_streamed(const struct hooked *hooked)
{
	u64 packets = 0;

	spin_lock(&flows_lock);
	for (int i = 0; i < MAX_FLOWS; i++)
		packets += streamed(&hooked->flows[i], ktime_get_ns());
	spin_unlock(&flows_lock);
	return packets;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct hooked *hooked = find(qp->device);
	u32 tally = atomic_inc_return(&hooked->queries);
	int err;

	while (READ_ONCE(hooked->hold_from) && tally >= READ_ONCE(hooked->hold_from))
		msleep(20);
	if (hooked->query_ms)
		msleep(hooked->query_ms);
	if (hooked->fail_from && qp->qp_num >= hooked->fail_from)
		return -EOPNOTSUPP;
	err = rxe.query_qp(qp, attr, mask, init);
	if (!err)
		shift_psns(hooked, qp->qp_num, attr);
	return err;
}

/* The core has no helpers for the signed types. */
static int put_signed(struct sk_buff *msg)
{
	return nla_put_string(msg, RDMA_NLDEV_ATTR_DRIVER_STRING, "s32") ||
	       nla_put_s32(msg, RDMA_NLDEV_ATTR_DRIVER_S32, -32) ||
	       nla_put_string(msg, RDMA_NLDEV_ATTR_DRIVER_STRING, "s64") ||
	       nla_put_s64(msg, RDMA_NLDEV_ATTR_DRIVER_S64, -6400000000, RDMA_NLDEV_ATTR_PAD);
}

static int fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *qp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	struct nlattr *table;

	if (!find(qp->device)->attributes || rxe.query_qp(qp, &attr, 0, &init))
		return 0;

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	if (!table)
		return -EMSGSIZE;
	if (rdma_nl_put_driver_u32_hex(msg, "sq_wqe_cnt", init.cap.max_send_wr) ||
	    rdma_nl_put_driver_u32_hex(msg, "rq_wqe_cnt", init.cap.max_recv_wr) ||
	    rdma_nl_put_driver_string(msg, "text", "lab") ||
	    rdma_nl_put_driver_u32(msg, "u32", 4000000000) ||
	    rdma_nl_put_driver_u64(msg, "u64", U64_MAX) ||
	    rdma_nl_put_driver_u64_hex(msg, "hex64", 0xfedcba9876) || put_signed(msg)) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}
	nla_nest_end(msg, table);
	return 0;
}

static struct rdma_hw_stats *alloc_stats(struct ib_device *device)
{
	bool is_like_mlx5 = strcmp(dev_name(&device->dev), "hook99") == 0;

	return rdma_alloc_hw_stats_struct(descs, counter_count - (is_like_mlx5 ? 0 : 2), 0);
}

static struct rdma_hw_stats *alloc_hw_port_stats(struct ib_device *device, u32 port)
{
	struct rdma_hw_stats *own = rxe.alloc_hw_port_stats(device, port);
	int n;

	if (!own)
		return NULL;
	n = min(own->num_counters, MAX_COUNTERS - 4);
	memcpy(descs, own->descs, n * sizeof(*descs));
	rdma_free_hw_stats_struct(own);
	descs[n++].name = "sent_bytes";
	descs[n++].name = "rcvd_bytes";
	descs[n++].name = "local_ack_timeout_err";
	descs[n++].name = "np_ecn_marked_roce_packets";
	counter_count = n;
	return alloc_stats(device);
}

static int get_hw_stats(struct ib_device *device, struct rdma_hw_stats *stats, u32 port, int index)
{
	const struct hooked *hooked = find(device);
	int own = rxe.get_hw_stats(device, stats, port, index);
	u64 real_packets = 0;

	if (own < 0)
		return own;
	for (int i = 0; i < stats->num_counters; i++) {
		u64 real = i < own ? stats->value[i] : 0;

		stats->value[i] = real + hooked->port_extra[i];
		if (strcmp(descs[i].name, "sent_pkts") == 0) {
			real_packets = real;
			stats->value[i] += all_streamed(hooked);
		} else if (strcmp(descs[i].name, "sent_bytes") == 0) {
			stats->value[i] += real_packets * hooked->packet_bytes;
		}
	}
	return stats->num_counters;
}

static struct rdma_hw_stats *counter_alloc_stats(struct rdma_counter *set)
{
	return alloc_stats(set->device);
}

/* A new set takes the lowest free id, so ids are reused as they are on mlx5. */
static int counter_bind_qp(struct rdma_counter *set, struct ib_qp *qp)
{
	int err = 0;

	if (!set->id)
		err = xa_alloc(&find(set->device)->sets, &set->id, set, xa_limit_31b, GFP_KERNEL);
	if (!err)
		qp->counter = set;
	return err;
}

static int counter_unbind_qp(struct ib_qp *qp)
{
	qp->counter = NULL;
	return 0;
}

static int counter_dealloc(struct rdma_counter *set)
{
	xa_erase(&find(set->device)->sets, set->id);
	return 0;
}

/* count_write() keeps the values current. */
static int counter_update_stats(struct rdma_counter *set)
{
	while (READ_ONCE(find(set->device)->hold_set) == set->id)
		msleep(20);
	return 0;
}

static int add_to_set(struct hooked *hooked, pid_t tid, int counter, u64 amount)
{
	struct rdma_counter *set;
	unsigned long id;
	int err = -ESRCH;

	xa_lock(&hooked->sets);
	xa_for_each(&hooked->sets, id, set)
	{
		if (set->res.task && task_pid_nr(set->res.task) == tid) {
			set->stats->value[counter] += amount;
			err = 0;
		}
	}
	xa_unlock(&hooked->sets);
	return err;
}

static ssize_t count_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct hooked *hooked = file->private_data;
	char line[96] = "", name[48];
	u64 amount;
	pid_t tid;

	if (size >= sizeof(line) || copy_from_user(line, from, size) ||
	    sscanf(line, "%d %47s %llu", &tid, name, &amount) != 3)
		return -EINVAL;

	for (int i = 0; i < counter_count; i++) {
		if (strcmp(descs[i].name, name))
			continue;
		if (tid)
			return add_to_set(hooked, tid, i, amount) ?: size;
		hooked->port_extra[i] += amount;
		return size;
	}
	return -ENOENT;
}

static const struct file_operations count_operations = {
	.open = simple_open,
	.write = count_write,
};

static ssize_t psns_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct hooked *hooked = file->private_data;
	struct flow *flow = hooked->flows, *end = hooked->flows + MAX_FLOWS;
	char line[96] = "";
	s64 sq;
	u64 rate;
	u32 lqpn;

	if (size >= sizeof(line) || copy_from_user(line, from, size) ||
	    sscanf(line, "%u %lld %llu", &lqpn, &sq, &rate) != 3)
		return -EINVAL;

	spin_lock(&flows_lock);
	while (flow < end && flow->lqpn && flow->lqpn != lqpn)
		flow++;
	if (flow < end) {
		u64 now_ns = ktime_get_ns();

		*flow = (struct flow){ lqpn, flow->sq_added + sq, streamed(flow, now_ns), rate,
				       now_ns };
	}
	spin_unlock(&flows_lock);
	return flow < end ? size : -ENOSPC;
}

static const struct file_operations psns_operations = {
	.open = simple_open,
	.write = psns_write,
};

/*
 * The core fixes a port's counter names while it registers the device, before any client
 * hears of it. Hence a probe on the way in; the arguments are in x86-64's registers.
 */
static int before_register(struct kprobe *probe, struct pt_regs *regs)
{
	struct ib_device *device = (void *)regs->di;
	struct ib_device_ops *ops = &device->ops;
	struct hooked *hooked;

	if (ops->driver_id != RDMA_DRIVER_RXE || !str_has_prefix((char *)regs->si, "hook"))
		return 0;
	hooked = kzalloc(sizeof(*hooked), GFP_ATOMIC);
	if (!hooked)
		return 0;
	hooked->device = device;
	xa_init_flags(&hooked->sets, XA_FLAGS_ALLOC1);
	llist_add(&hooked->node, &all_hooked);

	rxe = *ops;
	ops->create_qp = create_qp;
	ops->query_qp = query_qp;
	ops->fill_res_qp_entry = fill_res_qp_entry;
	ops->alloc_hw_port_stats = alloc_hw_port_stats;
	ops->get_hw_stats = get_hw_stats;
	ops->counter_alloc_stats = counter_alloc_stats;
	ops->counter_bind_qp = counter_bind_qp;
	ops->counter_unbind_qp = counter_unbind_qp;
	ops->counter_dealloc = counter_dealloc;
	ops->counter_update_stats = counter_update_stats;
	return 0;
}

static int add_folder(struct ib_device *device)
{
	struct hooked *hooked = find(device);
	struct dentry *folder;

	if (device->ops.query_qp != query_qp)
		return -EOPNOTSUPP;

	folder = debugfs_create_dir(dev_name(&device->dev), root);
	debugfs_create_atomic_t("queries", 0600, folder, &hooked->queries);
	debugfs_create_u32("query_ms", 0600, folder, &hooked->query_ms);
	debugfs_create_u32("hold_from", 0600, folder, &hooked->hold_from);
	debugfs_create_u32("hold_set", 0600, folder, &hooked->hold_set);
	debugfs_create_u32("fail_from", 0600, folder, &hooked->fail_from);
	debugfs_create_bool("attributes", 0600, folder, &hooked->attributes);
	debugfs_create_bool("driver_type", 0600, folder, &hooked->driver_type);
	debugfs_create_bool("descending", 0600, folder, &hooked->descending);
	debugfs_create_atomic_t("renumbered", 0600, folder, &hooked->renumbered);
	debugfs_create_u32("packet_bytes", 0600, folder, &hooked->packet_bytes);
	debugfs_create_bool("still_psns", 0600, folder, &hooked->still_psns);
	debugfs_create_file("psns", 0200, folder, hooked, &psns_operations);
	debugfs_create_file("count", 0200, folder, hooked, &count_operations);
	hooked->folder = folder;
	return 0;
}

static void remove_folder(struct ib_device *device, void *unused)
{
	struct hooked *hooked = find(device);

	WRITE_ONCE(hooked->hold_from, 0);
	WRITE_ONCE(hooked->hold_set, 0);
	debugfs_remove(hooked->folder);
}

static struct kprobe register_probe = {
	.symbol_name = "ib_register_device",
	.pre_handler = before_register,
};

static struct ib_client client = {
	.name = "rxe_hooks",
	.add = add_folder,
	.remove = remove_folder,
};

static int __init rxe_hooks_init(void)
{
	int err = register_kprobe(&register_probe);

	if (err)
		return err;
	root = debugfs_create_dir("rxe_hooks", NULL);
	err = ib_register_client(&client);
	if (err) {
		debugfs_remove(root);
		unregister_kprobe(&register_probe);
	}
	return err;
}
module_init(rxe_hooks_init);

MODULE_DESCRIPTION("Driver attributes, counter sets and faults for Soft-RoCE, for tests");
MODULE_LICENSE("Dual MIT/GPL");
