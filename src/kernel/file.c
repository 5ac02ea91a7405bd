#include "kernel/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/failure.h"
#include "base/text.h"

static bool is_errno(int dir)
{
	return dir < 0 && dir != AT_FDCWD;
}

static int open_at(int dir, const char *path, int flags)
{
	if (is_errno(dir))
		return dir;

	int fd = openat(dir, path, flags | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

int dir_open(int parent, const char *path)
{
	return open_at(parent, path, O_PATH | O_DIRECTORY);
}

void fd_close(int fd)
{
	if (fd >= 0)
		close(fd);
}

bool dir_is_live(int dir)
{
	struct statfs status;

	return fstatfs(dir, &status) == 0 &&
	       (status.f_type == SYSFS_MAGIC || status.f_type == PROC_SUPER_MAGIC);
}

struct listing dir_list(struct arena *arena, int parent, const char *path)
{
	static const char *const none[] = { NULL };
	struct dirent **entries = NULL;
	int count = scandirat(parent, path, &entries, NULL, versionsort);
	int err = count >= 0 ? 0 : is_errno(parent) ? parent : -errno;
	VEC(const char *) names = { 0 };

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			arena_add(arena, &names, arena_text(arena, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	arena_add(arena, &names, NULL);
	arena->failed |= is_out_of_resources(err);
	return arena->failed ? (struct listing){ none, -ENOMEM }
			     : (struct listing){ names.at, err };
}

/* One call is enough: the kernel renders each of these files whole. */
static int read_all(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size - 1, 0);

	text[length < 0 ? 0 : length] = '\0';
	return length < 0 ? -errno : (int)length;
}

static bool spend(atomic_int *budget)
{
	if (atomic_fetch_sub_explicit(budget, 1, memory_order_relaxed) > 0)
		return true;
	atomic_fetch_add_explicit(budget, 1, memory_order_relaxed);
	return false;
}

int kept_open(struct kept_file *file, atomic_int *budget, int dir, const char *path, char *text,
	      size_t size)
{
	int fd = open_at(dir, path, O_RDONLY);

	text[0] = '\0';
	if (fd < 0)
		return fd;

	int result = read_all(fd, text, size);

	if (budget && spend(budget))
		*file = (struct kept_file){ fd, budget };
	else
		close(fd);
	return result;
}

int kept_read(struct kept_file *file, char *text, size_t size)
{
	int result = read_all(file->fd, text, size);

	/* The file was removed. This descriptor would not see another of the same name. */
	if (result == -ENODEV)
		kept_close(file);
	return result;
}

void kept_close(struct kept_file *file)
{
	if (!file->budget)
		return;
	close(file->fd);
	atomic_fetch_add_explicit(file->budget, 1, memory_order_relaxed);
	file->budget = NULL;
}

int file_read(int dir, const char *path, char *text, size_t size)
{
	return kept_open(NULL, NULL, dir, path, text, size);
}

int file_read_line_starts(int dir, const char *path, size_t line_size, char *text, size_t size)
{
	int fd = open_at(dir, path, O_RDONLY), err = fd < 0 ? fd : 0;
	size_t length = 0, column = 0;
	char chunk[4096];

	for (ssize_t got = sizeof(chunk); !err && got == sizeof(chunk);) {
		got = read(fd, chunk, sizeof(chunk));
		err = got < 0 ? -errno : 0;
		for (ssize_t i = 0; i < got && length < size - 1; i++) {
			column = chunk[i] == '\n' ? 0 : column + 1;
			if (column <= line_size)
				text[length++] = chunk[i];
		}
	}
	fd_close(fd);
	text[length] = '\0';
	return err ? err : (int)length;
}

int file_read_line(int dir, const char *path, char *text, size_t size)
{
	int length = file_read(dir, path, text, size);

	text_cut_line(text);
	return length < 0 ? length : 0;
}

int file_read_link(int dir, const char *path, char *target, size_t size)
{
	ssize_t length = readlinkat(dir, path, target, size - 1);

	target[length < 0 ? 0 : length] = '\0';
	return length < 0 ? -errno : 0;
}

int file_link_name(int dir, const char *path, char *name, size_t size)
{
	char target[PATH_MAX];
	int err = file_read_link(dir, path, target, sizeof(target));
	const char *slash = strrchr(target, '/');

	text_copy(name, size, slash ? slash + 1 : target);
	return err;
}
