#include "sched/ring.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A slot holds the item of position p once its seq is p + 1. Positions wrap at 2^64. */
struct slot {
	_Atomic uint64_t seq;
	void *item;
};

struct ring {
	_Atomic uint64_t reserved; /* the next position for a producer */
	_Atomic uint64_t consumed; /* the next position for the consumer */
	_Atomic uint64_t dropped;
	size_t capacity;
	struct ring *smaller; /* whose place it has taken */
	struct slot slots[];
};

static struct slot *slot_at(struct ring *ring, uint64_t position)
{
	return &ring->slots[position & (ring->capacity - 1)];
}

struct ring *ring_new(size_t capacity, uint64_t start)
{
	struct ring *ring = calloc(1, sizeof(*ring) + capacity * sizeof(*ring->slots));

	if (!ring)
		return NULL;
	atomic_init(&ring->reserved, start);
	atomic_init(&ring->consumed, start);
	atomic_init(&ring->dropped, 0);
	ring->capacity = capacity;
	for (size_t i = 0; start && i < capacity; i++)
		atomic_init(&ring->slots[i].seq, start);
	return ring;
}

struct ring *ring_grow(struct ring *ring, size_t least)
{
	size_t capacity = ring->capacity;

	while (capacity < least)
		capacity *= 2;

	struct ring *larger = capacity > ring->capacity ? ring_new(capacity, 0) : ring;

	if (larger && larger != ring)
		larger->smaller = ring;
	return larger;
}

void ring_free(struct ring *ring)
{
	for (struct ring *smaller; ring; ring = smaller) {
		smaller = ring->smaller;
		free(ring);
	}
}

int ring_push(struct ring *ring, void *item, size_t limit)
{
	int64_t most = (int64_t)(limit < ring->capacity ? limit : ring->capacity);
	uint64_t position = atomic_load_explicit(&ring->reserved, memory_order_relaxed);

	do {
		/* Pairs with the release in ring_pop(): slots before .consumed have been read. */
		uint64_t consumed = atomic_load_explicit(&ring->consumed, memory_order_acquire);

		/* Negative if we slept and our position is stale; the exchange then renews it. */
		if ((int64_t)(position - consumed) >= most) {
			atomic_fetch_add_explicit(&ring->dropped, 1, memory_order_relaxed);
			return -ENOSPC;
		}
	} while (!atomic_compare_exchange_weak_explicit(&ring->reserved, &position, position + 1,
							memory_order_relaxed,
							memory_order_relaxed));

	struct slot *slot = slot_at(ring, position);

	slot->item = item;
	/* Pairs with the acquire in ring_pop(): whoever sees seq sees the item and all it holds. */
	atomic_store_explicit(&slot->seq, position + 1, memory_order_release);
	return 0;
}

static bool is_drained(const struct ring *ring)
{
	return atomic_load_explicit(&ring->reserved, memory_order_relaxed) ==
	       atomic_load_explicit(&ring->consumed, memory_order_relaxed);
}

void *ring_pop(struct ring *ring)
{
	while (ring->smaller && is_drained(ring))
		ring = ring->smaller;

	uint64_t position = atomic_load_explicit(&ring->consumed, memory_order_relaxed);
	struct slot *slot = slot_at(ring, position);

	/* Pairs with the release in ring_push(). */
	if (atomic_load_explicit(&slot->seq, memory_order_acquire) != position + 1)
		return NULL;

	void *item = slot->item;

	/* Pairs with the acquire in ring_push(): only now may the slot be written again. */
	atomic_store_explicit(&ring->consumed, position + 1, memory_order_release);
	return item;
}

bool ring_is_empty(const struct ring *ring)
{
	while (ring && is_drained(ring))
		ring = ring->smaller;
	return !ring;
}

uint64_t ring_dropped(const struct ring *ring)
{
	uint64_t dropped = 0;

	for (; ring; ring = ring->smaller)
		dropped += atomic_load_explicit(&ring->dropped, memory_order_relaxed);
	return dropped;
}
