/*
 * Talking to atopgpud, atop's GPU daemon. Any local user may hold its address, so nothing that
 * comes back is trusted. Calls return a negative errno on failure, and give up at @until_ns.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

#define GPUD_LARGEST_REPLY_BYTES (1024 * 1024)

/* Returns a socket. A NULL @address tries the daemon's Unix socket, then its port on loopback. */
int gpud_connect(const char *address, uint64_t until_ns);
/* The text lies in @arena. After a failure the socket is of no use for another request. */
int gpud_ask(int socket, char command, uint64_t until_ns, struct arena *arena, unsigned *version,
	     char **text);
/* After a timeout: has anything come since, or has the daemon hung up? Never waits. */
bool gpud_is_readable(int socket);
