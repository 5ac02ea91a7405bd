/* Telling failures apart, and naming them. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* The text of a negative errno, on any thread. It lasts until the end of the caller's block. */
#define error_text(err) strerror_r(-(err), (char[64]){ 0 }, 64)

/* This process ran out of something, which says nothing about what it was reading. */
static inline bool is_out_of_resources(int err)
{
	return err == -ENOMEM || err == -EMFILE || err == -ENFILE || err == -ENOBUFS;
}
