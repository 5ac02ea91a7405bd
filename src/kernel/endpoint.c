#include "kernel/endpoint.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/vec.h"

/* In struct sockaddr_ib, the port is the last two bytes of the service id. */
static const struct {
	sa_family_t family;
	size_t port_at, address_at, address_size;
} layouts[] = {
	{ AF_INET, offsetof(struct sockaddr_in, sin_port), offsetof(struct sockaddr_in, sin_addr),
	  4 },
	{ AF_INET6, offsetof(struct sockaddr_in6, sin6_port),
	  offsetof(struct sockaddr_in6, sin6_addr), 16 },
	{ AF_IB, 30, 8, 16 },
};

struct endpoint endpoint_decode(struct payload sockaddr)
{
	static const struct endpoint unknown = { AF_UNSPEC, 0, { 0 } };
	const uint8_t *bytes = sockaddr.bytes;
	struct endpoint out = unknown;

	if (sockaddr.size != sizeof(struct sockaddr_storage))
		return unknown;
	memcpy(&out.family, bytes, sizeof(out.family));
	for (size_t i = 0; i < LENGTH(layouts); i++) {
		if (layouts[i].family != out.family)
			continue;
		out.port =
			(uint16_t)(bytes[layouts[i].port_at] << 8 | bytes[layouts[i].port_at + 1]);
		memcpy(out.address, bytes + layouts[i].address_at, layouts[i].address_size);
	}
	return memcmp(out.address, unknown.address, sizeof(out.address)) == 0 ? unknown : out;
}

const char *endpoint_text(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_SIZE])
{
	text[0] = '\0';
	if (endpoint->family != AF_UNSPEC)
		inet_ntop(endpoint->family == AF_INET ? AF_INET : AF_INET6, endpoint->address, text,
			  ENDPOINT_TEXT_SIZE);
	return text;
}
