/*
 * A file system that behaves as sysfs does: each new node has a new inode, which a rename keeps,
 * and a file that is removed while it is open gives ENODEV. Nodes are never freed.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "simulator.h"

/* Above any real descriptor, so that a call which is not simulated fails. */
#define FIRST_DESCRIPTOR 1000000
#define MOST_DESCRIPTORS 4096

static struct node root = { .name = "", .parent = &root, .inode = 1 };
static uint64_t last_inode = 1;
static struct descriptor {
	struct node *node;
	size_t offset;
} descriptors[MOST_DESCRIPTORS];

static int fail_with(int error)
{
	errno = error;
	return -1;
}

static struct node *child_named(struct node *dir, const char *name, size_t length)
{
	if (name[0] == '.' && (length == 1 || (length == 2 && name[1] == '.')))
		return length == 1 ? dir : dir->parent;
	for (size_t i = 0; !dir->is_removed && i < dir->child_count; i++) {
		const char *other = dir->children[i]->name;

		if (*other == *name && strncmp(other, name, length) == 0 && !other[length])
			return dir->children[i];
	}
	return NULL;
}

static void attach(struct node *node, struct node *dir, const char *name, size_t length)
{
	node->name = sim_copy(name);
	node->name[length] = '\0';
	node->parent = dir;
	dir->children = sim_resize(dir->children, (dir->child_count + 1) * sizeof(struct node *));
	dir->children[dir->child_count++] = node;
}

static void detach(struct node *node)
{
	struct node *dir = node->parent;
	size_t at = 0;

	while (dir->children[at] != node)
		at++;
	memmove(dir->children + at, dir->children + at + 1,
		(--dir->child_count - at) * sizeof(struct node *));
}

enum {
	FOLLOW_LAST = 1, /* a link at the end of the path */
	CREATE = 2,	 /* what is missing, as directories */
	AS_KERNEL = 4,	 /* whom no fault stops */
};

// NOLINTNEXTLINE(misc-no-recursion): a link's target is a path too.
static struct node *walk(struct node *at, const char *path, unsigned how)
{
	at = !at || *path == '/' ? &root : at;
	for (size_t length; at && *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");

		struct node *next = child_named(at, path, length);

		if (!next && how & CREATE) {
			next = sim_resize(NULL, sizeof(*next));
			*next = (struct node){ .inode = ++last_inode };
			attach(next, at, path, length);
		} else if (!next || (at->search_fault && !(how & AS_KERNEL))) {
			errno = at->kind != NODE_DIR ? ENOTDIR
				: at->search_fault   ? at->search_fault
						     : ENOENT;
			return NULL;
		}
		at = next->kind == NODE_LINK && (path[length] || how & FOLLOW_LAST)
			     ? walk(at, next->text, how | FOLLOW_LAST)
			     : next;
	}
	return at;
}

struct node *node_find(struct node *from, const char *path)
{
	return walk(from, path, FOLLOW_LAST | AS_KERNEL);
}

struct node *node_find_in(const char *dir, const char *name)
{
	struct node *parent = node_find(NULL, dir);

	return parent ? node_find(parent, name) : NULL;
}

static int read_fault_of(const struct node *node)
{
	while (node != &root && !node->read_fault && !node->is_removed)
		node = node->parent;
	return node->is_removed ? ENODEV : node->read_fault;
}

static const char *content_of(const struct node *file, char number[NUMBER_SIZE])
{
	if (!file->per_second)
		return file->text;

	double rise = (double)file->per_second * ns_to_seconds(elapsed_ns() - file->from_ns);

	snprintf(number, NUMBER_SIZE, "%llu", strtoull(file->text, NULL, 10) + (uint64_t)rise);
	return number;
}

/* Until some file's fault changes. Meanwhile /proc shows the thread, and where it sleeps. */
static void sleep_in(const char *function)
{
	char dir[NUMBER_SIZE], path[2 * NUMBER_SIZE];

	snprintf(dir, sizeof(dir), "/proc/%u", thread_id());
	snprintf(path, sizeof(path), "%s/wchan", dir);
	files_change("write", path, function);
	snprintf(path, sizeof(path), "%s/stat", dir);
	files_change("write", path, "1 (rdma worker) D 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 9000");
	thread_block(&root, FOREVER);
	detach(node_find(NULL, dir));
}

int node_read(struct node *file, char *text, size_t size)
{
	char number[NUMBER_SIZE];
	int fault;

	while ((fault = read_fault_of(file)) < 0)
		sleep_in(fault == FAULT_RTNL ? "rtnl_lock" : "cmd_exec");
	if (fault || file->kind != NODE_FILE)
		return fault ? -fault : -EISDIR;

	const char *content = content_of(file, number);
	size_t length = strnlen(content, size);

	memcpy(text, content, length);
	if (length < size)
		text[length++] = '\n';
	return (int)length;
}

int node_read_number(struct node *from, const char *path, uint64_t *number)
{
	struct node *file = node_find(from, path);
	char text[NUMBER_SIZE] = "";
	int length = file ? node_read(file, text, sizeof(text) - 1) : -errno;

	*number = strtoull(text, NULL, 0);
	return MIN(length, 0);
}

static void set_text(struct node *node, const char *text)
{
	char *copy = sim_copy(text);

	/* A command is one line, so tabs stand for line ends. */
	for (char *tab; (tab = strchr(copy, '\t'));)
		*tab = '\n';
	free(node->text);
	node->text = copy;
	node->from_ns = elapsed_ns();
}

/* The counter goes on from its present value, or from 0 if it is new. */
static void set_rate(struct node *file, uint64_t per_second)
{
	char number[NUMBER_SIZE];

	set_text(file, file->text ? content_of(file, number) : "0");
	file->kind = NODE_FILE;
	file->per_second = per_second;
}

bool files_change(const char *verb, const char *path, const char *argument)
{
	bool is_of_entry =
		!strcmp(verb, "link") || !strcmp(verb, "remove") || !strcmp(verb, "rename");
	bool is_fault = !strcmp(verb, "fail") || !strcmp(verb, "bar");
	struct node *node = walk(
		NULL, path, AS_KERNEL | (is_of_entry ? 0 : FOLLOW_LAST) | (is_fault ? 0 : CREATE));

	/* A source that the host lacks cannot fail. */
	if (!node)
		return true;
	if (!strcmp(verb, "write") || !strcmp(verb, "link")) {
		node->kind = is_of_entry ? NODE_LINK : NODE_FILE;
		set_text(node, argument);
	} else if (!strcmp(verb, "rate")) {
		set_rate(node, strtoull(argument, NULL, 10));
	} else if (!strcmp(verb, "remove")) {
		detach(node);
		node->is_removed = true;
		threads_wake(&root, SIZE_MAX);
	} else if (!strcmp(verb, "rename")) {
		free(node->name);
		node->name = sim_copy(argument);
	} else if (!strcmp(verb, "fail")) {
		node->read_fault = (int)strtol(argument, NULL, 10);
		threads_wake(&root, SIZE_MAX);
	} else if (!strcmp(verb, "bar")) {
		node->search_fault = (int)strtol(argument, NULL, 10);
	} else {
		return !strcmp(verb, "mkdir");
	}
	return true;
}

int descriptor_open(struct node *node)
{
	for (int i = 0; i < MOST_DESCRIPTORS; i++) {
		if (descriptors[i].node)
			continue;
		descriptors[i] = (struct descriptor){ .node = node ? node : &root };
		return FIRST_DESCRIPTOR + i;
	}
	die("the core leaks descriptors", "");
}

static struct descriptor *descriptor(int fd)
{
	if (fd >= FIRST_DESCRIPTOR && fd < FIRST_DESCRIPTOR + MOST_DESCRIPTORS &&
	    descriptors[fd - FIRST_DESCRIPTOR].node)
		return &descriptors[fd - FIRST_DESCRIPTOR];
	errno = EBADF;
	return NULL;
}

static struct node *find_at(int dir, const char *path, unsigned how)
{
	if (dir == AT_FDCWD || *path == '/')
		return walk(NULL, path, how);
	return descriptor(dir) ? walk(descriptor(dir)->node, path, how) : NULL;
}

int openat(int dir, const char *path, int flags, ...)
{
	struct node *node = find_at(dir, path, FOLLOW_LAST);

	if (node && flags & O_DIRECTORY && node->kind != NODE_DIR)
		return fail_with(ENOTDIR);
	return node ? descriptor_open(node) : -1;
}

int close(int fd)
{
	if (!descriptor(fd))
		die("the core closed a descriptor that was not open", "");
	descriptor(fd)->node = NULL;
	return 0;
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
	if (!descriptor(fd) || offset)
		return offset ? 0 : -1;

	int length = node_read(descriptor(fd)->node, bytes, size);

	return length < 0 ? fail_with(-length) : length;
}

/* Every simulated file fits the first read. */
ssize_t read(int fd, void *bytes, size_t size)
{
	return descriptor(fd) ? pread(fd, bytes, size, (off_t)descriptor(fd)->offset++) : -1;
}

int faccessat(int dir, const char *path, int mode, int flags)
{
	(void)mode;
	return find_at(dir, path, flags & AT_SYMLINK_NOFOLLOW ? 0 : FOLLOW_LAST) ? 0 : -1;
}

int access(const char *path, int mode)
{
	return faccessat(AT_FDCWD, path, mode, 0);
}

int fstatat(int dir, const char *path, struct stat *status, int flags)
{
	static const mode_t modes[] = { S_IFDIR | 0755, S_IFREG | 0444, S_IFLNK | 0777 };
	struct node *node = find_at(dir, path, flags & AT_SYMLINK_NOFOLLOW ? 0 : FOLLOW_LAST);

	if (node)
		*status = (struct stat){ .st_ino = node->inode, .st_mode = modes[node->kind] };
	return node ? 0 : -1;
}

int fstat(int fd, struct stat *status)
{
	return fstatat(fd, "", status, 0);
}

int fstatfs(int fd, struct statfs *status)
{
	*status = (struct statfs){ .f_type = SYSFS_MAGIC };
	return descriptor(fd) ? 0 : -1;
}

ssize_t readlinkat(int dir, const char *path, char *target, size_t size)
{
	struct node *node = find_at(dir, path, 0);

	if (!node || node->kind != NODE_LINK)
		return node ? fail_with(EINVAL) : -1;
	size = MIN(size, strlen(node->text));
	memcpy(target, node->text, size);
	return (ssize_t)size;
}

char *realpath(const char *path, char *resolved)
{
	char text[PATH_MAX], *start = text + sizeof(text) - 1;
	const struct node *node = walk(NULL, path, FOLLOW_LAST);

	if (!node)
		return NULL;
	for (*start = '\0'; node != &root; node = node->parent) {
		start -= strlen(node->name);
		memcpy(start, node->name, strlen(node->name));
		*--start = '/';
	}
	return resolved ? memcpy(resolved, start, strlen(start) + 1) : strdup(start);
}

int scandirat(int dir, const char *path, struct dirent ***entries,
	      int (*filter)(const struct dirent *),
	      int (*compare)(const struct dirent **, const struct dirent **))
{
	struct node *node = find_at(dir, path, FOLLOW_LAST);
	size_t count = 0;

	if (!node)
		return -1;
	if (node->kind != NODE_DIR || node->search_fault)
		return fail_with(node->search_fault ? node->search_fault : ENOTDIR);
	if (!(*entries = malloc((node->child_count + 1) * sizeof(struct dirent *))))
		return -1;
	for (size_t i = 0; i < node->child_count; i++) {
		struct dirent *entry = sim_resize(NULL, sizeof(*entry));

		entry->d_ino = node->children[i]->inode;
		entry->d_type = DT_UNKNOWN;
		stpcpy(entry->d_name, node->children[i]->name);
		if (!filter || filter(entry))
			(*entries)[count++] = entry;
		else
			free(entry);
	}
	if (compare)
		qsort(*entries, count, sizeof(struct dirent *), (comparison_fn_t)compare);
	return (int)count;
}
