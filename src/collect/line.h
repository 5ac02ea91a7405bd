/* One-line files of sysfs, read whole into a batch's memory. */
#pragma once

#include <fcntl.h>

#include "collect/batch.h"
#include "collect/env.h"
#include "kernel/file.h"

struct line {
	const char *text; /* "" after a failure */
	int err;	  /* has been through batch_check() */
};

/* @format makes the path below @dir. */
__attribute__((format(printf, 3, 4))) struct line line_read(struct batch *batch, int dir,
							    const char *format, ...);
/* A line whose path starts at the root. */
#define env_line(env, batch, format, ...)                                                          \
	line_read(batch, AT_FDCWD, "%s/" format, env_root(env), __VA_ARGS__)

/* The source is there and its read failed, as against one that the host or its driver lacks. */
static inline bool is_unreadable(int err)
{
	return err && err != -ENOENT && err != -EOPNOTSUPP;
}
