/* The small files and folders of sysfs and /proc. Any call may block: workers only. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Opens a folder to find things in. Returns the descriptor or a negative errno. */
int folder_open(int parent, const char *path);
/* Is it served by the kernel, as sysfs and proc are, and not a saved copy? */
bool folder_is_live(int folder);
/* Calls @visit for each entry but the hidden ones, and stops at its first nonzero result. */
int folder_list(int parent, const char *path, int (*visit)(void *context, const char *name),
		void *context);

/* Reads up to @size - 1 bytes and adds a NUL. Returns the length or a negative errno. */
int file_read(int folder, const char *path, char *text, size_t size);
/* Reads the first line, without its end. Returns 0, or a negative errno with @text empty. */
int file_read_line(int folder, const char *path, char *text, size_t size);
/* The last part of a symbolic link's target. Returns as file_read_line(). */
int file_link_name(int folder, const char *path, char *name, size_t size);

/* A file read on every poll. Opening costs more than reading, so it stays open while it may. */
struct kept_file {
	int fd;
	atomic_int *budget; /* set while the file is open; all zeros is a closed file */
};

/*
 * Opens and reads as file_read(). The file stays open if @budget, which may be NULL, is not
 * spent.
 */
int kept_open(struct kept_file *file, atomic_int *budget, int folder, const char *path, char *text,
	      size_t size);
/* Reads an open one afresh. */
int kept_read(struct kept_file *file, char *text, size_t size);
void kept_close(struct kept_file *file);
