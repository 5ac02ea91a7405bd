/* One end of a connection that rdma_cm has made. */
#pragma once

#include <netinet/in.h>

#include "kernel/attrs.h"

#define ENDPOINT_TEXT_SIZE INET6_ADDRSTRLEN

struct endpoint {
	sa_family_t family;  /* AF_INET, AF_INET6 or AF_IB; AF_UNSPEC if it is not known */
	uint16_t port;	     /* in the host's byte order */
	uint8_t address[16]; /* for AF_IB a GID */
};

/* Takes a struct sockaddr_storage. Anything else, and a wildcard address, gives AF_UNSPEC. */
struct endpoint endpoint_decode(struct payload sockaddr);
/* The address without the port; empty for AF_UNSPEC. Returns @text. */
const char *endpoint_text(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_SIZE]);
