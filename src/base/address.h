/* A server's address as users write it: "HOST:PORT", "[::1]:PORT", or "@name" of a Unix socket. */
#pragma once

#include <stdbool.h>

struct address {
	bool is_abstract;
	char name[108]; /* of the socket or the host */
	char port[8];
};

bool address_parse(const char *text, struct address *out);
