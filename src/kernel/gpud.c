#include "kernel/gpud.h"

#include <errno.h>
#include <netdb.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"

#define UNIX_ADDRESS "@atopgpud_nvidia" /* from atop 2.13 on */
#define TCP_ADDRESS "127.0.0.1:59123"	/* before that */
#define NEWEST_VERSION 2

/* Bounds the next connect() or recv(). A timeout of 0 would mean none. */
static void limit_time(int fd, uint64_t until_ns)
{
	uint64_t now = now_ns(), left_us = (now < until_ns ? until_ns - now : 0) / 1000 + 1;
	struct timeval left = { (time_t)(left_us / 1000000), (suseconds_t)(left_us % 1000000) };

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &left, sizeof(left));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &left, sizeof(left));
}

static int last_error(void)
{
	return errno == EAGAIN || errno == EINPROGRESS ? -ETIMEDOUT : -errno;
}

static int connect_to(const struct sockaddr *address, socklen_t size, uint64_t until_ns)
{
	int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	limit_time(fd, until_ns);

	int err = connect(fd, address, size) == 0 ? 0 : last_error();

	if (err)
		close(fd);
	return err ? err : fd;
}

static int connect_named(const char *text, uint64_t until_ns)
{
	struct address address;

	if (!address_parse(text, &address))
		return -EINVAL;
	if (address.is_abstract) {
		struct sockaddr_un local = { .sun_family = AF_UNIX };
		size_t length = strlen(address.name);

		memcpy(local.sun_path + 1, address.name, length);
		return connect_to((const struct sockaddr *)&local,
				  (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length),
				  until_ns);
	}

	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int fd = -ENXIO;

	if (getaddrinfo(address.name, address.port, &hints, &found) != 0)
		return fd;
	for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
		fd = connect_to(each->ai_addr, each->ai_addrlen, until_ns);
	freeaddrinfo(found);
	return fd;
}

int gpud_connect(const char *address, uint64_t until_ns)
{
	int fd = connect_named(address ? address : UNIX_ADDRESS, until_ns);

	return fd >= 0 || address ? fd : connect_named(TCP_ADDRESS, until_ns);
}

static int receive(int socket, void *bytes, size_t size, uint64_t until_ns)
{
	for (size_t have = 0; have < size;) {
		limit_time(socket, until_ns);

		ssize_t got = recv(socket, (char *)bytes + have, size - have, 0);

		if (!got || (got < 0 && errno != EINTR))
			return got ? last_error() : -ECONNRESET;
		have += got > 0 ? (size_t)got : 0;
	}
	return 0;
}

int gpud_ask(int socket, char command, uint64_t until_ns, struct arena *arena, unsigned *version,
	     char **text)
{
	const char request[] = { command, NEWEST_VERSION };
	unsigned char head[4];

	if (send(socket, request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return -errno;

	int err = receive(socket, head, sizeof(head), until_ns);

	if (err)
		return err;

	size_t length = (size_t)head[1] << 16 | (size_t)head[2] << 8 | head[3];

	if (!head[0] || head[0] > NEWEST_VERSION)
		return -EBADMSG;
	if (length > (size_t)GPUD_LARGEST_REPLY_BYTES)
		return -EMSGSIZE;
	*version = head[0];
	*text = arena_alloc(arena, length + 1);
	err = *text ? receive(socket, *text, length, until_ns) : -ENOMEM;
	if (err)
		return err;
	(*text)[length] = '\0';
	return strlen(*text) == length ? 0 : -EBADMSG;
}

bool gpud_is_readable(int socket)
{
	char byte;

	return recv(socket, &byte, 1, MSG_DONTWAIT) >= 0 || errno != EAGAIN;
}
