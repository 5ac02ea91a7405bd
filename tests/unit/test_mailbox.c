#include <pthread.h>
#include <sched.h>

#include "collect/collector.h"
#include "sched/mailbox.h"
#include "unit.h"

#define PRODUCERS 4
#define BATCHES 20000

static const struct collector plain = { .name = "plain" }, sampler = { .is_sampler = true };

static void put(struct mailbox *mailbox, const struct collector *collector, uint64_t subject,
		uint64_t serial)
{
	struct batch *batch = batch_new(0);

	batch->collector = collector;
	batch->subject = subject;
	batch->signature = serial;
	batch->period_ns = serial * 7;
	mailbox_put(mailbox, batch);
}

/* Returns how many there were. Each must be whole, and later than its producer's @last. */
static size_t take(struct mailbox *mailbox, uint64_t *last)
{
	size_t count = 0;

	for (struct batch *batch = mailbox_take(mailbox), *next; batch; batch = next, count++) {
		next = batch->next;
		assert_true(batch->signature > last[batch->subject]);
		assert_int_equal(batch->period_ns, batch->signature * 7);
		last[batch->subject] = batch->signature;
		batch_release(batch);
	}
	return count;
}

TEST(samples_past_their_room_are_counted_and_crowd_nothing_out)
{
	struct mailbox mailbox = { .room_for_samples = 3 };
	uint64_t last = 0;

	for (uint64_t serial = 1; serial <= 5; serial++)
		put(&mailbox, &sampler, 0, serial);
	put(&mailbox, &plain, 0, 6);
	assert_int_equal(take(&mailbox, &last), 4);
	assert_int_equal(last, 6);
	put(&mailbox, &sampler, 0, 7);
	assert_int_equal(take(&mailbox, &last), 1);
	assert_int_equal(mailbox.dropped_samples, 2);
}

struct producer {
	pthread_t thread;
	struct mailbox *mailbox;
	size_t number;
	atomic_size_t *finished;
};

static void *produce(void *argument)
{
	const struct producer *producer = argument;

	for (uint64_t serial = 1; serial <= BATCHES; serial++)
		put(producer->mailbox, &sampler, producer->number, serial);
	atomic_fetch_add(producer->finished, 1);
	return NULL;
}

TEST(several_producers_lose_only_what_is_counted)
{
	struct mailbox mailbox = { .room_for_samples = 1024 };
	struct producer producers[PRODUCERS];
	uint64_t last[PRODUCERS] = { 0 }, received = 0;
	atomic_size_t finished = 0;

	for (size_t i = 0; i < PRODUCERS; i++) {
		producers[i] = (struct producer){ .mailbox = &mailbox,
						  .number = i,
						  .finished = &finished };
		assert_int_equal(pthread_create(&producers[i].thread, NULL, produce, &producers[i]),
				 0);
	}
	/*
	 * Relaxed, so that only the mailbox orders the batches, and ThreadSanitizer sees if it does
	 * not.
	 */
	while (atomic_load_explicit(&finished, memory_order_relaxed) < PRODUCERS) {
		received += take(&mailbox, last);
		sched_yield();
	}
	for (size_t i = 0; i < PRODUCERS; i++)
		pthread_join(producers[i].thread, NULL);
	received += take(&mailbox, last);
	assert_true(received >= 1024);
	assert_int_equal(received + mailbox.dropped_samples, PRODUCERS * BATCHES);
}

GROUP(CASE(samples_past_their_room_are_counted_and_crowd_nothing_out),
      CASE(several_producers_lose_only_what_is_counted))
