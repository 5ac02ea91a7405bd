#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/vec.h"
#include "sched/ring.h"
#include "unit.h"

#define CAPACITY 16
#define STEPS 20000
#define PRODUCERS 4
#define RECORDS 30000

static const uint64_t starts[] = { 0, UINT32_MAX - 1000, INT64_MAX - 1000, UINT64_MAX - 1000 };

static void compare_with_a_plain_queue(uint64_t start)
{
	static char items[STEPS];
	char *queue[STEPS];
	size_t head = 0, tail = 0;
	uint64_t seed = start, dropped = 0;
	struct ring *ring = ring_new(CAPACITY, start);

	for (size_t step = 0; step < STEPS; step++) {
		size_t limit = random_below(&seed, 2) ? SIZE_MAX : CAPACITY / 2;
		bool fits = tail - head < (limit < CAPACITY ? limit : CAPACITY);

		/* Spells of filling and of draining, so that it is often full and often empty. */
		if (random_below(&seed, 4) < (step / 100 % 2 ? 1U : 3U)) {
			assert_int_equal(ring_push(ring, &items[step], limit), fits ? 0 : -ENOSPC);
			if (fits)
				queue[tail++] = &items[step];
			dropped += !fits;
		} else {
			assert_ptr_equal(ring_pop(ring), head < tail ? queue[head] : NULL);
			head += head < tail;
		}
		assert_int_equal(ring_is_empty(ring), head == tail);
	}
	assert_true(tail > 2000 && dropped > 0);
	assert_int_equal(ring_dropped(ring), dropped);
	ring_free(ring);
}

TEST(it_is_a_plain_queue_across_every_wrap)
{
	for (size_t i = 0; i < LENGTH(starts); i++)
		compare_with_a_plain_queue(starts[i]);
}

struct record {
	size_t producer;
	uint64_t serial;
	uint64_t payload[6];
};

struct producer {
	pthread_t thread;
	struct ring *ring;
	size_t number;
	struct record *records;
	atomic_size_t *finished;
};

static void *produce(void *argument)
{
	const struct producer *producer = argument;

	for (uint64_t serial = 1; serial <= RECORDS; serial++) {
		struct record *record = &producer->records[serial - 1];

		record->producer = producer->number;
		record->serial = serial;
		for (size_t i = 0; i < LENGTH(record->payload); i++)
			record->payload[i] = serial * 7 + i;
		if (ring_push(producer->ring, record, SIZE_MAX) && serial % 64 == 0)
			sched_yield();
	}
	atomic_fetch_add(producer->finished, 1);
	return NULL;
}

static void race(uint64_t start)
{
	struct ring *ring = ring_new(1024, start);
	struct producer producers[PRODUCERS];
	uint64_t last[PRODUCERS] = { 0 }, received = 0;
	atomic_size_t finished = 0;

	for (size_t i = 0; i < PRODUCERS; i++) {
		producers[i] = (struct producer){ .ring = ring,
						  .number = i,
						  .records = calloc(RECORDS, sizeof(struct record)),
						  .finished = &finished };
		assert_int_equal(pthread_create(&producers[i].thread, NULL, produce, &producers[i]),
				 0);
	}
	/*
	 * Relaxed, so that only the ring orders the payloads, and ThreadSanitizer sees if
	 * it doesn't.
	 */
	while (atomic_load_explicit(&finished, memory_order_relaxed) < PRODUCERS ||
	       !ring_is_empty(ring)) {
		const struct record *record = ring_pop(ring);

		if (!record) {
			sched_yield();
			continue;
		}
		assert_true(record->serial > last[record->producer]);
		last[record->producer] = record->serial;
		for (size_t i = 0; i < LENGTH(record->payload); i++)
			assert_int_equal(record->payload[i], record->serial * 7 + i);
		received++;
	}
	for (size_t i = 0; i < PRODUCERS; i++) {
		pthread_join(producers[i].thread, NULL);
		free(producers[i].records);
	}
	while (ring_pop(ring))
		received++;
	assert_true(received >= 1024);
	assert_int_equal(received + ring_dropped(ring), PRODUCERS * RECORDS);
	ring_free(ring);
}

TEST(several_producers_lose_only_what_is_counted)
{
	for (size_t i = 0; i < LENGTH(starts); i++)
		race(starts[i]);
}

TEST(a_ring_that_has_grown_still_gives_what_is_pushed_to_the_old_one)
{
	struct ring *small = ring_new(2, 0);
	int items[12];

	assert_ptr_equal(ring_grow(small, 2), small);
	assert_int_equal(ring_push(small, &items[0], SIZE_MAX), 0);

	struct ring *ring = ring_grow(small, 10);

	assert_int_equal(ring_push(small, &items[1], SIZE_MAX), 0);
	assert_int_equal(ring_push(small, &items[2], SIZE_MAX), -ENOSPC);
	assert_false(ring_is_empty(ring));
	for (size_t i = 2; i < 12; i++)
		assert_int_equal(ring_push(ring, &items[i], SIZE_MAX), 0);
	for (size_t i = 2; i < 14; i++)
		assert_ptr_equal(ring_pop(ring), &items[i % 12]);
	assert_true(ring_is_empty(ring));
	assert_int_equal(ring_dropped(ring), 1);
	ring_free(ring);
}

GROUP(CASE(a_ring_that_has_grown_still_gives_what_is_pushed_to_the_old_one),
      CASE(it_is_a_plain_queue_across_every_wrap),
      CASE(several_producers_lose_only_what_is_counted))
