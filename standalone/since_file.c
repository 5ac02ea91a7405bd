#include "since_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"
#include "output_file.h"

/* Several times what the largest host writes. */
#define LARGEST_FILE_BYTES (1 << 30)
#define NODE_RECORD "/run/rdma-health.since"
#define FIRST_WORD "rdmastat-since "

/* Why the file must be neither believed nor replaced; NULL if it may. */
static const char *objection_to(int fd, const struct stat *status)
{
	/* A user's umask of 002 lets in only that user's own group. */
	mode_t others = geteuid() && status->st_gid == getegid() ? S_IWOTH : S_IWOTH | S_IWGRP;
	char start[sizeof(FIRST_WORD) - 1];

	if (!S_ISREG(status->st_mode))
		return "it is not a regular file";

	ssize_t length = pread(fd, start, sizeof(start), 0);

	if (length > 0 && memcmp(start, FIRST_WORD, (size_t)length) != 0)
		return "it is not a record of rdmastat";
	/* In a directory such as /tmp, anyone could plant a past that drains the node. */
	if (status->st_uid != geteuid() && status->st_uid != 0)
		return "it belongs to another user";
	if (status->st_mode & others)
		return "others may write to it";
	return status->st_size > LARGEST_FILE_BYTES ? "it is too large to be a record" : NULL;
}

/* Returns what @take makes of the text, or a negative errno, for which it may set @objection. */
static int read_record(struct monitor *monitor, const char *path,
		       int (*take)(struct monitor *monitor, const char *text),
		       const char **objection)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status = { 0 };

	if (fd < 0)
		return -errno;
	fstat(fd, &status);
	*objection = objection_to(fd, &status);

	char *text = *objection ? NULL : calloc(1, (size_t)status.st_size + 1);
	int err = *objection ? -EPERM : -ENOMEM;

	if (text)
		err = read(fd, text, (size_t)status.st_size) < 0 ? -errno : take(monitor, text);
	free(text);
	close(fd);
	return err;
}

bool since_file_load(struct monitor *monitor, const char *path)
{
	const char *root = monitor_config(monitor)->root, *objection = NULL, *ignored;
	int err = path ? read_record(monitor, path, monitor_recall, &objection) : -ENOENT;

	/* The node's record is the periodic check's, which says itself what is wrong with it. */
	if (err && monitor_config(monitor)->judges_health)
		read_record(monitor, formatted("%s" NODE_RECORD, root ? root : ""), monitor_inherit,
			    &ignored);
	if (err == -EBADMSG)
		complain("--since: %s is damaged, so the record starts again", path);
	if (!err || err == -ENOENT || err == -ESTALE || err == -EBADMSG)
		return true;
	if (err == -EPROTONOSUPPORT)
		objection = "it was written by a later version of rdmastat";
	else if (!objection)
		objection = err == -ELOOP ? "it is a symbolic link" : error_text(err);
	return complain("--since: %s, so %s is left alone", objection, path);
}

bool since_file_save(struct monitor *monitor, const char *path)
{
	char *text = monitor_remember(monitor);
	int err =
		text ? output_replace(path, 0644, &(struct buffer){ text, .length = strlen(text) })
		     : -ENOMEM;

	free(text);
	return !err || complain("--since: %s, so rdmastat cannot write %s", error_text(err), path);
}
