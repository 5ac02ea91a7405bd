#include "sched/task.h"

static void release_input(struct input *input)
{
	batch_release(input->after);
	batch_release(input->optional_after);
	batch_release(input->previous);
	input->after = input->optional_after = input->previous = NULL;
}

static void run_collector(struct task *task)
{
	struct collector_task *self = (struct collector_task *)task;
	const struct collector *collector = self->collector;
	struct shared *shared = self->shared;
	struct batch *batch = batch_new(collector->batch_size);

	self->input.socket = NULL;
	if (batch) {
		batch->collector = collector;
		batch->subject = self->input.key;
		batch->period_ns = cadence_ns(self->input.config, collector->cadence);
		batch->signature = self->input.after ? self->input.after->signature : 0;
		batch->started_ns = now_ns();
		if (self->input.device.has_netlink)
			batch->status = netlink_take(&shared->env.sockets, &self->input.socket);
		if (!batch->status)
			batch->status = collector->collect(self->state, &self->input, batch);
		batch_check(batch, batch->status);
		batch->finished_ns = now_ns();
	}
	netlink_give_back(&shared->env.sockets, self->input.socket);
	release_input(&self->input);
	if (!batch || batch->arena.failed)
		shared->ran_out = true;
	if (!batch || batch->arena.failed || (collector->is_sampler && batch->status))
		batch_release(batch);
	else
		mailbox_put(&shared->mailbox, batch);
}

static void free_task(struct task *task)
{
	struct collector_task *self = (struct collector_task *)task;

	if (self->collector->free)
		self->collector->free(self->state);
	release_input(&self->input);
	free(self);
}

struct collector_task *task_new(const struct collector *collector, struct shared *shared,
				uint64_t subject)
{
	struct collector_task *self = calloc(1, sizeof(*self) + collector->state_size);

	if (self)
		*self = (struct collector_task){
			{ .run = run_collector, .free = free_task },
			collector,
			shared,
			.input = { &shared->env, &shared->env.config, .key = subject },
		};
	return self;
}
