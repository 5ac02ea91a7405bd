/*
 * The small files and directories of sysfs and /proc. Any call may block: workers only. In place of
 * a directory, each accepts the negative errno from opening it, and then fails too.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/arena.h"

/* In place of a descriptor that is opened on first use. No errno is as low. */
#define NOT_OPENED (-65536)
/* The kernel renders a sysfs file into one page. */
#define SYSFS_FILE_SIZE 4096

/* Opens a directory to find things in. Returns the descriptor or a negative errno. */
int dir_open(int parent, const char *path);
void fd_close(int fd);
/* Is it served by the kernel, as sysfs and proc are, and not a saved copy? */
bool dir_is_live(int dir);

struct listing {
	const char *const *names; /* in natural order; NULL ends them, also after a failure */
	int err;
};

/* All entries but the hidden ones. Running out of memory or descriptors fails @arena. */
struct listing dir_list(struct arena *arena, int parent, const char *path);
#define listing_each(name, listing)                                                                \
	for (const char *const *next_##name = (listing).names, *(name); ((name) = *next_##name++);)

#define file_exists(dir, path) (faccessat(dir, path, F_OK, 0) == 0)
/* Reads up to @size - 1 bytes and adds a NUL. Returns the length or a negative errno. */
int file_read(int dir, const char *path, char *text, size_t size);
/* The same for a file of any length, but keeps only the first @line_size bytes of each line. */
int file_read_line_starts(int dir, const char *path, size_t line_size, char *text, size_t size);
/* Reads the first line, without its end. Returns 0, or a negative errno with @text empty. */
int file_read_line(int dir, const char *path, char *text, size_t size);
/* A symbolic link's target, and its last part. Both return as file_read_line(). */
int file_read_link(int dir, const char *path, char *target, size_t size);
int file_link_name(int dir, const char *path, char *name, size_t size);

/* A file read on every poll. Opening costs more than reading, so it stays open while it may. */
struct kept_file {
	int fd;
	atomic_int *budget; /* set while the file is open; all zeros is a closed file */
};

/* Opens and reads as file_read(). The file stays open if there is a @budget with some left. */
int kept_open(struct kept_file *file, atomic_int *budget, int dir, const char *path, char *text,
	      size_t size);
/* Reads an open one afresh. */
int kept_read(struct kept_file *file, char *text, size_t size);
void kept_close(struct kept_file *file);
