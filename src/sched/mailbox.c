#include "sched/mailbox.h"

void mailbox_put(struct mailbox *mailbox, struct batch *batch)
{
	if (batch->collector->is_sampler && mailbox->samples++ >= mailbox->room_for_samples) {
		mailbox->samples--;
		mailbox->dropped_samples++;
		batch_release(batch);
		return;
	}
	/*
	 * Pairs with the exchange in mailbox_take(): whoever sees a batch sees all that it holds.
	 */
	while (!atomic_compare_exchange_weak(&mailbox->newest, &batch->next, batch))
		continue;
}

struct batch *mailbox_take(struct mailbox *mailbox)
{
	struct batch *oldest = NULL;

	for (struct batch *batch = atomic_exchange(&mailbox->newest, NULL), *older; batch;
	     batch = older) {
		older = batch->next;
		batch->next = oldest;
		oldest = batch;
		mailbox->samples -= batch->collector->is_sampler;
	}
	return oldest;
}
