#include "output_file.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"

#define PRIVATE 0600

bool output_adopt_stream(const char *path)
{
	struct stat link, target, ours;

	if (lstat(path, &link) != 0 || !S_ISLNK(link.st_mode) || stat(path, &target) != 0)
		return false;
	for (int fd = STDOUT_FILENO; fd < FD_SETSIZE; fd++)
		if (fstat(fd, &ours) == 0 && ours.st_dev == target.st_dev &&
		    ours.st_ino == target.st_ino)
			return dup2(fd, STDOUT_FILENO) >= 0;
	return false;
}

mode_t output_mode(bool has_command_lines)
{
	FILE *mounts = has_command_lines ? setmntent("/proc/self/mounts", "re") : NULL;
	bool is_hidden = false;

	if (!mounts)
		return has_command_lines ? PRIVATE : 0666;
	for (const struct mntent *mount; (mount = getmntent(mounts));)
		is_hidden |= hasmntopt(mount, "hidepid") != NULL;
	endmntent(mounts);
	return is_hidden ? PRIVATE : 0666;
}

static void set_permissions(int fd, const char *path, mode_t mode)
{
	mode_t mask = umask(0077);
	struct stat old, new;

	umask(mask);
	/* Another user may have planted a file in order to read what /proc hides. */
	if (lstat(path, &old) != 0 || !S_ISREG(old.st_mode) ||
	    (mode == PRIVATE && old.st_uid != geteuid())) {
		fchmod(fd, mode & ~mask);
		return;
	}

	/* A service may be denied any fchown(). The old group's rights must not go to another. */
	bool keeps_group = fchown(fd, old.st_uid, old.st_gid) == 0 ||
			   fchown(fd, (uid_t)-1, old.st_gid) == 0 ||
			   (fstat(fd, &new) == 0 && new.st_gid == old.st_gid);

	fchmod(fd, old.st_mode & (keeps_group ? 0777 : 0707));
}

static int write_and_close(int fd, const struct buffer *text)
{
	if (fd < 0)
		return fd;

	int err = output_write(fd, text, NULL);

	return close(fd) != 0 && !err ? -errno : err;
}

int output_open(const char *path, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, mode);

	return fd < 0 ? -errno : fd;
}

int output_replace(const char *path, mode_t mode, const struct buffer *text)
{
	char draft[PATH_MAX];
	struct stat target;

	/* As root we could otherwise replace /dev/null, or the link /dev/log, with a file. */
	if (stat(path, &target) == 0 && !S_ISREG(target.st_mode))
		return write_and_close(output_open(path, mode), text);
	/* The ending keeps node_exporter from taking the draft for a *.prom file. */
	if (snprintf(draft, sizeof(draft), "%s.XXXXXX", path) >= (int)sizeof(draft))
		return -ENAMETOOLONG;

	int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	set_permissions(fd, path, mode);

	int err = write_and_close(fd, text);

	if (!err && rename(draft, path) != 0)
		err = -errno;
	if (err)
		unlink(draft);
	return err;
}
