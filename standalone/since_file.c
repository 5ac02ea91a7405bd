#include "since_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"
#include "output_file.h"

/* Several times what the largest host writes. */
#define LARGEST_FILE_BYTES (1 << 30)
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

static int recall(struct monitor *monitor, int fd, size_t size)
{
	char *text = calloc(1, size + 1);
	ssize_t length = text ? read(fd, text, size) : -1;
	int err = length < 0 ? -errno : monitor_recall(monitor, text);

	free(text);
	return err;
}

bool since_file_load(struct monitor *monitor, const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return errno == ENOENT ||
		       complain("--since: cannot read %s: %s", path,
				errno == ELOOP ? "it is a symbolic link" : error_text(-errno));

	const char *objection =
		fstat(fd, &status) == 0 ? objection_to(fd, &status) : "it has no status";
	int err = objection ? 0 : recall(monitor, fd, (size_t)status.st_size);

	close(fd);
	if (err == -EPROTONOSUPPORT)
		objection = "it was written by a later version of rdmastat";
	if (objection)
		return complain("--since: %s is left alone: %s", path, objection);
	if (err == -EBADMSG)
		complain("--since: %s is damaged, so the record starts again", path);
	else if (err)
		return complain("--since: cannot read %s: %s", path, error_text(err));
	return true;
}

bool since_file_save(struct monitor *monitor, const char *path)
{
	char *text = monitor_remember(monitor);
	int err =
		text ? output_replace(path, 0644, &(struct buffer){ text, .length = strlen(text) })
		     : -ENOMEM;

	free(text);
	return !err || complain("--since: cannot write %s: %s", path, error_text(err));
}
