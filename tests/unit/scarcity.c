#include "scarcity.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static atomic_long countdown, blocks;

void scarcity_arm(long nth)
{
	countdown = nth;
}

bool scarcity_disarm(void)
{
	return atomic_exchange(&countdown, 0) <= 0;
}

long scarcity_blocks(void)
{
	return blocks;
}

static bool fails_with(int error)
{
	if (atomic_fetch_sub(&countdown, 1) != 1)
		return false;
	errno = error;
	return true;
}

static void *counted(void *block)
{
	blocks += block != NULL;
	return block;
}

#define WRAP(type, name, ...)                                                                      \
	type __real_##name(__VA_ARGS__);                                                           \
	type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
	return fails_with(ENOMEM) ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
	return fails_with(ENOMEM) ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, realloc, void *block, size_t size)
{
	if (fails_with(ENOMEM))
		return NULL;
	return block ? __real_realloc(block, size) : counted(__real_malloc(size));
}

WRAP(char *, strdup, const char *text)
{
	return fails_with(ENOMEM) ? NULL : counted(__real_strdup(text));
}

WRAP(void, free, void *block)
{
	blocks -= block != NULL;
	__real_free(block);
}

/* The product creates no files this way, so there is never a mode to pass on. */
WRAP(int, openat, int folder, const char *path, int flags)
{
	return fails_with(EMFILE) ? -1 : __real_openat(folder, path, flags);
}

/* It allocates the list and each entry inside libc, and the caller frees them. */
WRAP(int, scandirat, int dir, const char *path, struct dirent ***entries,
     int (*filter)(const struct dirent *),
     int (*compare)(const struct dirent **, const struct dirent **))
{
	int count = fails_with(EMFILE) ? -1 : __real_scandirat(dir, path, entries, filter, compare);

	blocks += count > 0 ? count + 1 : 0;
	return count;
}

WRAP(int, socket, int family, int type, int protocol)
{
	return fails_with(EMFILE) ? -1 : __real_socket(family, type, protocol);
}

WRAP(void *, mnl_socket_open2, int bus, int flags)
{
	return fails_with(EMFILE) ? NULL : __real_mnl_socket_open2(bus, flags);
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return fails_with(ENOMEM) ? MAP_FAILED
				  : __real_mmap(address, size, protection, flags, fd, offset);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*body)(void *), void *argument)
{
	return fails_with(EAGAIN) ? EAGAIN
				  : __real_pthread_create(thread, attributes, body, argument);
}
