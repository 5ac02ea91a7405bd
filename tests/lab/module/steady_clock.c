// SPDX-License-Identifier: MIT
/*
 * Test-only module for a guest whose clock counts instructions.
 *
 * Whenever that guest's CPU halts, QEMU moves the clock on to the next timer. That is right for
 * a sleep, but the CPU also halts while it waits for one of the host's files, and then a single
 * open() takes seconds of guest time. So this keeps the CPU busy until the host has answered.
 */
#include <linux/kprobes.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/wait.h>
#include <uapi/linux/sched/types.h>

/* More than the guest's threads can have open at once. */
#define MAX_REQUESTS 1024

static atomic_t open_requests;
static DECLARE_WAIT_QUEUE_HEAD(request_began);

static int begin_request(struct kretprobe_instance *call, struct pt_regs *registers)
{
	atomic_inc(&open_requests);
	wake_up(&request_began);
	return 0;
}

static int end_request(struct kretprobe_instance *call, struct pt_regs *registers)
{
	atomic_dec(&open_requests);
	return 0;
}

/* 9p waits for the host in these two functions: for small replies, and for a file's data. */
static struct kretprobe probes[] = {
	{ .kp.symbol_name = "p9_client_rpc" },
	{ .kp.symbol_name = "p9_virtio_zc_request" },
};

static int keep_busy(void *unused)
{
	sched_setattr_nocheck(current, &(struct sched_attr){ .sched_policy = SCHED_IDLE });
	while (!kthread_should_stop()) {
		wait_event_idle(request_began, atomic_read(&open_requests) > 0);
		/* A pause is slow to emulate, so a long wait takes few instructions. */
		cpu_relax();
		cond_resched();
	}
	return 0;
}

static int __init steady_clock_init(void)
{
	int error = 0;

	for (size_t i = 0; i < ARRAY_SIZE(probes) && !error; i++) {
		probes[i].entry_handler = begin_request;
		probes[i].handler = end_request;
		probes[i].maxactive = MAX_REQUESTS;
		error = register_kretprobe(&probes[i]);
	}
	if (!error)
		error = PTR_ERR_OR_ZERO(kthread_run(keep_busy, NULL, "steady_clock"));
	/* Unregistering a probe that was never registered is harmless. */
	for (size_t i = 0; i < ARRAY_SIZE(probes) && error; i++)
		unregister_kretprobe(&probes[i]);
	return error;
}
module_init(steady_clock_init);

MODULE_DESCRIPTION("Keeps an instruction-counting clock from leaping while 9p waits for the host");
MODULE_LICENSE("Dual MIT/GPL");
