/* Allocations that fail on request. The linker's --wrap sends the core's calls here. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

void *__real_realloc(void *block, size_t size);
void *__real_calloc(size_t count, size_t size);

static size_t allocations, failing;

void memory_fail_at(size_t number)
{
	allocations = 0;
	failing = number;
}

size_t memory_allocations(void)
{
	return allocations;
}

static bool fails(void)
{
	if (++allocations != failing)
		return false;
	errno = ENOMEM;
	return true;
}

void *__wrap_malloc(size_t size)
{
	return fails() ? NULL : __real_realloc(NULL, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size)
{
	return fails() ? NULL : __real_realloc(block, size);
}

char *__wrap_strdup(const char *text)
{
	return fails() ? NULL : sim_copy(text);
}

void *sim_resize(void *block, size_t size)
{
	block = __real_realloc(block, size);
	if (!block)
		die("out of memory", "");
	return block;
}

char *sim_copy(const char *text)
{
	return memcpy(sim_resize(NULL, strlen(text) + 1), text, strlen(text) + 1);
}
