/*
 * The one way from the workers to the caller: a bounded queue of pointers, for many producers and
 * one consumer. Nobody ever waits in it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring;

/*
 * @capacity is a power of two. Positions count from @start, which only tests of the wrap set.
 * Returns NULL when memory is short.
 */
struct ring *ring_new(size_t capacity, uint64_t start);
/*
 * Returns a ring with room for @least items, which is @ring or takes its place; or NULL when memory
 * is short. Producers may still push to the old one: the new one owns it, and pops from both.
 */
struct ring *ring_grow(struct ring *ring, size_t least);
/* The ring must be empty, or its items are lost. Accepts NULL. */
void ring_free(struct ring *ring);

/*
 * Adds @item unless the ring already holds @limit items or is full: then it counts a drop and
 * returns -ENOSPC, and the item stays the caller's. A low limit leaves room for others.
 */
int ring_push(struct ring *ring, void *item, size_t limit);
/* The oldest item, or NULL. One whose producer is still writing holds back those behind it. */
void *ring_pop(struct ring *ring);
/* Tells a ring that is empty from one that is held back. For the consumer. */
bool ring_is_empty(const struct ring *ring);
uint64_t ring_dropped(const struct ring *ring);
