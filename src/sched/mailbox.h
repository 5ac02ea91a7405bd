/* The one way from the workers to the caller: a list of batches, in which nobody ever waits. */
#pragma once

#include "collect/collector.h"

/* All zeros is empty. A task has one batch in it at most, so only samplers need a bound. */
struct mailbox {
	_Atomic(struct batch *) newest;
	atomic_size_t samples, room_for_samples;
	_Atomic uint64_t dropped_samples;
};

/*
 * For any thread. Takes over @batch; a sample for which there is no room is counted and released.
 */
void mailbox_put(struct mailbox *mailbox, struct batch *batch);
/* Takes all that has come, and returns the oldest, whose .next leads to the others. */
struct batch *mailbox_take(struct mailbox *mailbox);
