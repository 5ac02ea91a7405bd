/* For tests of the manual's tables against the code's. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/file.h"
#include "unit.h"

static char page[65536];

static inline void open_page(const char *name)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/docs/%s", getenv("srcdir") ? getenv("srcdir") : ".", name);
	assert_true(file_read(AT_FDCWD, path, page, sizeof(page)) > 0);
}

static inline size_t count_of(const char *text)
{
	size_t count = 0;

	for (const char *at = page; (at = strstr(at, text)); at++)
		count++;
	return count;
}

/* Does @text stand after @opening, and before the next @closing? */
static inline void assert_within(const char *opening, const char *closing, const char *text)
{
	const char *begin = strstr(page, opening);
	const char *found = begin ? strstr(begin, text) : NULL;
	const char *end = begin ? strstr(begin + 1, closing) : NULL;

	if (!found || (end && found > end))
		fail_msg("the page lacks \"%s\" under \"%s\"", text, opening);
}
