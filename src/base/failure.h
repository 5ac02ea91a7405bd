/* Telling failures apart, naming them, and trying again less and less often. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The text of a negative errno, on any thread. It lasts until the end of the caller's block. */
#define error_text(err) strerror_r(-(err), (char[64]){ 0 }, 64)

/* This process ran out of something, which says nothing about what it was reading. */
static inline bool is_out_of_resources(int err)
{
	return err == -ENOMEM || err == -EMFILE || err == -ENFILE || err == -ENOBUFS;
}

/* Something that keeps failing is tried on polls 1, 2, 3, 5, 9, 17 and so on, then every 128th. */
struct backoff {
	uint8_t failures;
	uint8_t skips;
};

/* Call once a poll. */
static inline bool backoff_due(struct backoff *backoff)
{
	if (!backoff->skips)
		return true;
	backoff->skips--;
	return false;
}

static inline void backoff_record(struct backoff *backoff, int err)
{
	if (!err) {
		backoff->failures = 0;
	} else if (!is_out_of_resources(err)) {
		if (backoff->failures < 9)
			backoff->failures++;
		if (backoff->failures > 2)
			backoff->skips = (uint8_t)((1U << (backoff->failures - 2)) - 1);
	}
}
